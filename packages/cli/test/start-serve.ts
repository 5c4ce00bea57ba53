import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { launch, scratchFolder } from "../../core/test/process.ts";

export const DESK = "packages/cli/test/fixtures/desk.ts";
export const command = (args, env, flags = []) =>
  launch(
    [process.execPath, ...flags, "--import", "./scripts/loopback-only.mjs", "dist/cli/src/main.js", "serve", ...args],
    env,
  );

/** The built command, serving the desk on a new store. `release` lets its slow replies finish. */
export async function serveDesk({ file = DESK, flags = [], store = join(scratchFolder(), "chats") } = {}) {
  const GO = join(scratchFolder(), "go");
  let running: ReturnType<typeof launch>;
  async function start(port = "0") {
    running = command([file, "--store", store, "--port", port, "--json"], { GO }, flags);
    return JSON.parse((await running.printed(/^{.*}$/m))[0]).url;
  }
  const url = await start();
  return {
    url,
    release: () => writeFileSync(GO, ""),
    kill: (signal = "SIGKILL") => running.child.kill(signal) && running.ended,
    restart: () => start(new URL(url).port),
  };
}
