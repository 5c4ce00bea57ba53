import { join } from "node:path";
import { toolsFromModule } from "conversable/signatures";
import { expect, test } from "vitest";
import { scratchFolder } from "./project.ts";

const { project } = scratchFolder();

const source = `
enum Unit { /** Celsius. */ C = "c", /** Kelvin. */ K = "k" }
interface Trip { /** The town. */ city: string; /** How long. @minimum 1 */ days: number; /** About days. */
  unit: Unit }

/** Plan a trip. */
export function plan({ city }: Trip) {}

/**
 * Notify a user such as @ann, or @everyone at once.
 * @param who A handle like @bob or @scope/name. @minLength 2
 * @category Messages
 */
export function notify(who: string) {}
`;
const tools = await toolsFromModule(join(project({ "tools.ts": source }).folder, "tools.ts"));

test("a comment counts on the line of what it stands before", () => {
  expect(tools.plan.parameters.properties).toEqual({
    city: { type: "string", description: "The town." },
    days: { type: "number", description: "How long.", minimum: 1 },
    unit: { type: "string", enum: ["c", "k"], description: '("c": Celsius; "k": Kelvin)' },
  });
});

test("an @ within a sentence does not end a description", () => {
  expect(tools.notify.description).toBe("Notify a user such as @ann, or @everyone at once.");
  expect(tools.notify.parameters.properties.who).toEqual({
    type: "string",
    description: "A handle like @bob or @scope/name.",
    minLength: 2,
  });
});

test("a no-break space and its kin are spaces in a doc comment, and stay as they are in the code", async () => {
  const spaces = [" ", "\u00a0", "\u202f", "\u2009", "\u3000", "\u200b", "\ufeff"];
  const sources = spaces.map((space, at) =>
    `/**
~*~Reserve~a~table.
~*~@param~guests~-~How~many.~@minimum~1~
~*~@param~seat~Where.
~*~@returns~The~receipt.~@minLength~2
~*/
export function reserve${at}(guests: number, seat: { /**~Its~row.~@default~3~*/ row?: number }): string {
  return \`/**~\${guests}~*/\` + "/**~*/";
}
/**~@internal~*/
export function helper${at}() {}
`.replaceAll("~", space),
  );
  const tools = Object.values(await toolsFromModule(join(project({ "t.ts": sources.join("") }).folder, "t.ts")));
  expect(tools).toHaveLength(spaces.length);
  for (const [at, each] of tools.entries()) {
    expect(each).toMatchObject({
      description: "Reserve a table.",
      parameters: {
        properties: {
          guests: { description: "How many.", minimum: 1 },
          seat: { description: "Where.", properties: { row: { description: "Its row.", default: 3 } } },
        },
      },
      returns: { description: "The receipt.", minLength: 2 },
    });
    expect(await each.invoke({ guests: 2, seat: {} })).toBe("/**~2~*//**~*/".replaceAll("~", spaces[at]));
  }
});
