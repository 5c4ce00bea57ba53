import { join } from "node:path";
import { toolsFromModule } from "conversable/signatures";
import { expect, test } from "vitest";
import { scratchFolder } from "./project.ts";

const { project } = scratchFolder();

const documented = (signature: string) => `/** Does it. */\nexport function f${signature} { throw 1; }`;

test.each([
  ["// A note.\nexport function f() {}", "2: f has no description"],
  ["/** @param a A. */\nexport const f = (a: string) => a;", "2: f has no description"],
  [
    documented("(\nwhen: Date)"),
    '3: "when" of f has the type Date, which JSON cannot carry. Use a string with @format',
  ],
  [documented("(a: bigint)"), '2: "a" of f has the type bigint'],
  [documented("(a: symbol)"), '2: "a" of f has the type symbol'],
  [documented("(a: undefined)"), '2: "a" of f has the type undefined'],
  [documented("(a: { then?: () => void }[])"), '2: "a[].then" of f has the type () => void'],
  [documented("({ a }: { a: Set<string> })"), '2: "a" of f has the type Set<string>'],
  [documented("(): Promise<{ by: Map<string, 1> }>"), '2: "by" in the result of f has the type Map<string, 1>'],
  [documented("(a: C)\n").concat("class C { #secret = 1 }"), '2: "a" of f has the type C'],
  [
    `import type { Gone } from "./gone";\n${documented("(a?: Gone)")}`,
    '3: "a" of f has the type Gone, which cannot be resolved',
  ],
  [`type Deep<T> = { next: Deep<T[]> };\n${documented("(a: Deep<1>)")}`, "which never ends"],
  [documented("(a)"), '2: "a" of f has no type'],
  [documented("(a: string, { b }: { b: 1 })"), "2: a parameter of f has no name"],
  [documented("(a: string): void;\nexport function f(a: number): void;\nexport function f()"), "2: f has overloads"],
  ["/** A.\n@param a A. @minimum few */\nexport function f(a: number) {}", '2: @minimum needs a number, not "few"'],
  ["/** A.\n@param a A. @minimum 1 */\nexport function f(a: string) {}", "2: @minimum is for numbers"],
  [documented("(a: { /** @minimum few */ b: number })"), "2: @minimum needs a number"],
  ["/** A.\n@minimum 1 */\nexport function f(a: number, b: number) {}", "2: @minimum limits no parameter"],
  [
    "/** A.\n@param cty A. */\nexport function f(city: string) {}",
    '2: f has no parameter "cty". Its parameters are: city.',
  ],
  ["/** A. */\nexport default () => 1;", "2: the default export has no name"],
  ["/** A. */\nexport function 곱() {}", '2: "곱" is not a legal tool name'],
  ["/** A. */\nfunction f() {}", "this file exports no function"],
  ["\nexport function f(a: {}", "2: ')' expected"],
])("%j is refused with its file and line", async (source, problem) => {
  const file = join(project({ "tools.ts": source }).folder, "tools.ts");
  const { message } = await toolsFromModule(file).catch((error) => error);
  expect(message).toContain(problem);
  expect(message.startsWith(`${file}:`)).toBe(true);
});

test("a field in another file is named with its own line", async () => {
  const { folder } = project({
    "tools.ts": `import type { Order } from "./order.js";\n${documented("(order: Order)")}`,
    "order.ts": "export interface Order {\n  placed: Date;\n}",
  });
  await expect(toolsFromModule(join(folder, "tools.ts"))).rejects.toThrow(
    `tools.ts:3: "order.placed" of f (${join(folder, "order.ts")}:2) has the type Date`,
  );
});

test("what is no source file is refused", async () => {
  await expect(toolsFromModule("absent.ts")).rejects.toThrow("A relative path starts at the working directory");
  await expect(toolsFromModule("package.json")).rejects.toThrow("is not a source file");
  await expect(toolsFromModule(undefined)).rejects.toThrow("Expected a file's path or URL");
});
