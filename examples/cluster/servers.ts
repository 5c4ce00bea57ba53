// Throwaway PostgreSQL and Temporal servers on loopback, for this example, the tests and the benchmark.
import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

type Server = { pid(): number | undefined; start(): Promise<void>; halt(): Promise<void>; remove(): Promise<void> };

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** Starts a program, and waits until it prints what `ready` matches. */
export function launch(command: string, args: string[], ready: RegExp, options: SpawnOptions): Promise<ChildProcess> {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const onExit = () => child.kill("SIGINT");
  process.setMaxListeners(0).once("exit", onExit);
  child.once("close", () => process.off("exit", onExit));
  return new Promise((resolve, reject) => {
    let log = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on("data", (text) => {
        log = log.slice(-2000) + text;
        if (ready.test(log)) resolve(child);
      });
    }
    child.once("error", reject).once("close", (code) => reject(new Error(`${command} ended with ${code}:\n${log}`)));
  });
}

export async function end(child: ChildProcess | undefined, signal: NodeJS.Signals): Promise<void> {
  if (child?.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, "exit");
}

async function serve(folder: string, install: string, start: () => Promise<ChildProcess>): Promise<Server> {
  let child: ChildProcess | undefined;
  const server: Server = {
    pid: () => child?.pid,
    async start() {
      child = await start();
    },
    halt: () => end(child, "SIGINT"),
    remove: () => server.halt().then(() => rmSync(folder, { recursive: true, force: true })),
  };
  await server.start().catch(async (cause) => {
    await server.remove();
    throw cause.code === "ENOENT" ? new Error(`There is no program ${cause.path}. ${install}`) : cause;
  });
  return server;
}

/** Debian keeps the server's programs off the PATH. */
function postgresProgram(name: string): string {
  const root = "/usr/lib/postgresql";
  const versions = existsSync(root) ? readdirSync(root).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(root, version, "bin", name)).find(existsSync) ?? name;
}

/** `bin` is a folder with the server's programs, if not the system's. */
export async function startPostgres(bin?: string): Promise<Server & { url: string }> {
  const program = (name: string) => (bin ? join(bin, name) : postgresProgram(name));
  const folder = mkdtempSync(join(tmpdir(), "postgres-"));
  const [data, secret] = [join(folder, "data"), join(folder, "password")];
  const [port, password] = [await freePort(), randomUUID()];
  // PostgreSQL refuses to run as root.
  const nobody = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  const options = { cwd: folder, env: { ...process.env, LC_ALL: "C" }, ...nobody };
  writeFileSync(secret, password);
  if (nobody) for (const path of [folder, secret]) chownSync(path, nobody.uid, nobody.gid);

  const server = await serve(folder, "Install PostgreSQL, and put its programs on the PATH.", async () => {
    const setup = ["-D", data, "-U", "postgres", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", secret, "--no-sync"];
    if (!existsSync(data)) execFileSync(program("initdb"), setup, options);
    const args = ["-D", data, "-h", "127.0.0.1", "-p", `${port}`, "-k", ""];
    return launch(program("postgres"), args, /ready to accept connections/, options);
  });
  return { ...server, url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres` };
}

export async function startTemporal(): Promise<Server & { address: string }> {
  const folder = mkdtempSync(join(tmpdir(), "temporal-"));
  const port = await freePort();
  const args = [
    ...["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", `${port}`, "--log-level", "error"],
    ...["--db-filename", join(folder, "temporal.db"), "--sqlite-pragma", "journal_mode=wal"],
    ...["--sqlite-pragma", "synchronous=normal", "--dynamic-config-value", "frontend.enableServerVersionCheck=false"],
  ];
  const install = "Install Temporal's command line, and put it on the PATH or name it in TEMPORAL_CLI.";
  const server = await serve(folder, install, () =>
    launch(process.env.TEMPORAL_CLI || "temporal", args, new RegExp(`Server: +\\S+:${port}`), {}),
  );
  return { ...server, address: `127.0.0.1:${port}` };
}
