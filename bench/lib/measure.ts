import { execFile } from "node:child_process";
import type { Figures } from "./types.ts";

// A child gets this environment and nothing else: no keys, no proxies, telemetry off.
const env = {
  NODE_ENV: "production",
  DO_NOT_TRACK: "1",
  OTEL_SDK_DISABLED: "true",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  MASTRA_TELEMETRY_DISABLED: "1",
  MASTRA_OFFLINE: "1",
  MASTRA_AUTO_REFRESH_PROVIDERS: "false",
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  LANGCHAIN_TRACING_V2: "false",
};

/** Runs node in a fresh process. Resolves to the JSON on its last line, or to `{ error }`. */
export const runNode = (args: string[], timeoutS: number): Promise<Figures | { error: string }> =>
  new Promise((resolve) => {
    const options = {
      cwd: new URL("..", import.meta.url),
      env,
      timeout: timeoutS * 1000,
      killSignal: "SIGKILL" as const,
      maxBuffer: 2 ** 26,
    };
    execFile(process.execPath, args, options, (error, stdout, stderr) => {
      if (!error) return resolve(JSON.parse(stdout.trim().split("\n").at(-1) ?? ""));
      const reason = stderr.match(/^.*(Error|ERROR)(?: \[\w+\])?: .*$/m)?.[0] ?? stderr.slice(-300);
      resolve({ error: error.killed ? `over ${timeoutS} s` : reason.slice(0, 300) });
    });
  });
