import { Console } from "node:console";
import { once } from "node:events";
import { loadAgent } from "../load-agent.ts";
import { line, printJson, printTable, report } from "../output.ts";
import { startServer } from "../serve/server.ts";
import type { StoreOptions } from "../store.ts";

export async function serve(file: string, options: StoreOptions & { port?: number }): Promise<void> {
  // What the file and its tools log must not get in among the JSON.
  if (options.json) globalThis.console = new Console(process.stderr);
  const { agent, named } = await loadAgent(file);
  const { url, protocols } = await startServer(agent, { ...options, state: named.state, context: named.context });
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);

  const [useChat] = protocols;
  const rows = [{ ...useChat, name: "Chat page", path: "/" }, ...protocols];
  if (options.json) {
    for (const { name, install } of rows) if (install) report("note", `${name} is off. Run: ${install}`);
    printJson({ url });
  } else {
    console.log(`${line(agent.name)} is at ${url} (Ctrl-C stops it)\n`);
    printTable(rows.map(({ name, path, install }) => [name, install ? `off, until you run: ${install}` : url + path]));
  }
  // A turn in progress is cut off as by a crash, so it goes on when its client comes back.
  await stopped;
}
