// The same tools for every contender: a JSON Schema for hand loops, a zod schema for the peers.
/** @type {Record<"add" | "sub" | "mul" | "div", (a: number, b: number) => number>} */
const OPS = { add: (a, b) => a + b, sub: (a, b) => a - b, mul: (a, b) => a * b, div: (a, b) => a / b };
const FILLER = "The quick brown fox jumps over the lazy dog.\n".repeat(23);
/** @param {Record<string, object>} properties */
const object = (properties) => ({
  type: /** @type {const} */ ("object"),
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

export const SYSTEM = "You are a helpful assistant. Use the tools.";
export const MODEL = "gpt-4o-mini";
export const API_KEY = "bench";
/** @param {{ a: number, b: number, op: keyof typeof OPS }} args */
export const calculate = ({ a, b, op }) => String(OPS[op](a, b));
/** @param {{ key: string }} args */
export const lookup = ({ key }) => `${key}: ${FILLER}`.slice(0, 1023).concat(".");

/**
 * Tool runs are counted in one shared counter, so that no contender pays for per-chat context plumbing.
 * @param {number} toolCount
 */
export function makeTools(toolCount) {
  let runs = 0;
  /** @type {<Args>(fn: (args: Args) => string) => (args: Args) => Promise<string>} */
  const counted = (fn) => async (args) => {
    runs++;
    return fn(args);
  };
  /** @type {import("./types.ts").ToolSpec[]} */
  const tools = [
    {
      name: "calculator",
      description: "Do arithmetic on two numbers.",
      run: counted(calculate),
      schema: object({ a: { type: "number" }, b: { type: "number" }, op: { type: "string", enum: Object.keys(OPS) } }),
      zod: (z) => z.object({ a: z.number(), b: z.number(), op: z.enum(Object.keys(OPS)) }),
    },
    {
      name: "lookup",
      description: "Fetch a document by key.",
      run: counted(lookup),
      schema: object({ key: { type: "string" } }),
      zod: (z) => z.object({ key: z.string() }),
    },
  ];
  for (let i = tools.length; i < toolCount; i++) {
    tools.push({
      name: `search_${i}`,
      description: `Search collection ${i} and return the best matches.`,
      run: counted(() => "unused"),
      schema: object({
        query: { type: "string", description: "Search words" },
        limit: { type: "number" },
        exact: { type: "boolean" },
      }),
      zod: (z) => z.object({ query: z.string().describe("Search words"), limit: z.number(), exact: z.boolean() }),
    });
  }
  /** Runs since the last call. Exact per chat when chats are sequential; exact in sum when they overlap. */
  const takeRuns = () => {
    const taken = runs;
    runs = 0;
    return taken;
  };
  return { tools, takeRuns };
}
