/** What the server plays in one chat. `gap` comes between deltas and `latency` before a reply, both in ms. */
export type Script = {
  rounds: number;
  calls: number;
  tool: string;
  toolCount: number;
  deltas: number;
  gap: number;
  latency: number;
};

export type Workload = {
  script: Partial<Script> & { rounds: number };
  /** Counts of chats, the same for every contender. */
  warmup: number;
  chats: number;
  warmupScript?: Partial<Script>;
  /** The unit that CPU time is divided by. */
  per: "chat" | "round" | "delta";
  toolCount?: number;
  stream?: boolean;
  concurrent?: boolean;
  /** Counts from the start of the process. */
  cold?: boolean;
  /** Runs only when named. */
  optIn?: boolean;
  /** Overrides fields under --quick. */
  quick?: Partial<Workload>;
};

export type Settings = {
  baseURL: string;
  stream: boolean;
  toolCount: number;
  maxRounds: number;
  onTextDelta(text: string): void;
};

export type Play = (prompt: string) => Promise<{ text?: string | null; toolRuns: number }>;

/** What each file in contenders/ exports. */
export type Setup = (settings: Settings) => Promise<Play>;

export type Figures = { cpuUs: number; wallMs: number; rssMb: number };

export type ToolSpec = {
  name: string;
  description: string;
  run(args: unknown): Promise<string>;
  schema: { type: "object"; properties: Record<string, object> };
  zod(z: typeof import("zod").z): import("zod").ZodObject;
};

export type WireCall = { id: string; type: "function"; function: { name: string; arguments: string } };
export type WireMessage = { role: "assistant"; content: string | null; tool_calls?: WireCall[] };
export type WireChunk = {
  choices: { delta: { content?: string; tool_calls?: (WireCall & { index: number })[] } }[];
};
