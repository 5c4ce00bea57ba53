import type { ToolRun } from "#core";

/** A server to start and talk to over stdio. */
export type StdioServer = {
  /** The program to start. No shell is involved. */
  command: string;
  args?: string[];
  /** Added to the few variables that a server inherits, such as PATH and HOME. */
  env?: Record<string, string | undefined>;
  cwd?: string;
};

/** A server to reach over HTTP. */
export type HttpServer = { url: string | URL; headers?: Record<string, string>; type?: string };

/** Names here are the server's own, with no prefix. */
export type ToolChoice = {
  /** Keeps only these tools. */
  include?: string[];
  /** Leaves these tools out. */
  exclude?: string[];
  /** Goes before each name: "fs" gives fs_read_file. */
  prefix?: string;
  /** All tools, the named ones, or the calls that a function picks. A server's hints play no part. */
  needsApproval?:
    | boolean
    | string[]
    | { of(call: { name: string; args: Record<string, unknown> }, run: ToolRun): boolean | Promise<boolean> }["of"];
  /** For each call. Default 60,000. */
  timeoutMs?: number;
};

/** A server that an mcp.json describes. Any other option replaces the entry's, and `env` and `headers` add to its. */
export type ConfigFile = {
  /** The file's path. */
  config: string | URL;
  /** The entry's name, which a file with one entry does not need. */
  server?: string;
};

type Without<Other> = { [Key in keyof Other]?: undefined };

/**
 * The options of `connectMcp`. Give `command` to start a server, `url` to reach one, or `config` to read either from an
 * mcp.json.
 */
export type McpOptions = (
  | (StdioServer & Without<Omit<HttpServer, "type"> & ConfigFile>)
  | (HttpServer & Without<StdioServer & ConfigFile>)
  | (ConfigFile & Partial<StdioServer & HttpServer>)
) &
  ToolChoice & {
    /** "stdio", "http" or "sse", as in an mcp.json. It is detected if left out. */
    type?: string;
    /** Starts nothing, and gives no tools. */
    disabled?: boolean;
    /** For starting the server and listing its tools. Default 60,000. */
    connectTimeoutMs?: number;
    /** Gives up connecting. Calls take their signal from the chat. */
    signal?: AbortSignal;
  };

export const LONGEST_TIMEOUT_MS: number = 2 ** 31 - 1;
