import { expect, test } from "vitest";
import { call, runExample } from "./run-example.ts";

test("chess players move in private, are stopped from cheating, and stop at mate", async () => {
  const play = (move) => [call("make_move", { move }), `I played ${move}.`];
  const cheating = [
    call("legal_moves"),
    call("make_move", { move: "e5" }),
    call("make_move", { move: "f3" }),
    call("make_move", { move: "e5" }),
    "I played f3.",
  ];
  const { output, requests } = await runExample("chess.ts", [
    ...cheating,
    ...play("e5"),
    ...play("g4"),
    ...play("Qh4#"),
  ]);
  expect(output).toMatch(
    /Invalid move.*not your turn.*4 \| \. {2}\. {2}\. {2}\. {2}\. {2}\. {2}P {2}q \|.*terminated.*f3 e5 g4 Qh4#/s,
  );
  expect(requests[5].messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "user"]);
});

test("the writer revises until the critic approves", async () => {
  const { output } = await runExample("writer-and-critic.ts", [
    "Bread.",
    "Too plain.",
    "Rise while you sleep.",
    "APPROVED",
  ]);
  expect(output).toContain("Slogan: Rise while you sleep.");
});

test("the sequence carries its summaries over", async () => {
  const { requests } = await runExample("sequence.ts", [
    "Lyon.",
    "Try quenelles, a local dish.",
    "Quenelles.",
    "Walk, then eat.",
  ]);
  expect(requests.at(-1).messages[1].content).toBe("Plan my Saturday.\n\nContext:\nLyon.\nQuenelles.");
});

test.each([
  ["y", true],
  ["n", false],
])("the approval example, answered %s, pays: %s", async (input, pays) => {
  const { output } = await runExample(
    "approval.ts",
    [call("refund", { order: "A17", euros: 80 }), "That is settled."],
    { input },
  );
  expect(output.includes("Paid 80 euros")).toBe(pays);
});

test("the table goes between tools as a handle", async () => {
  const { output, requests } = await runExample("artifacts.ts", [
    call("load_sales"),
    call("total_sales", { table: "artifact_1" }),
    "599994 euros.",
  ]);
  expect([requests[2].messages.at(-1).content, output]).toEqual(["599994", expect.stringContaining("all 200000 rows")]);
});

test("bound tools are forced, and run by the caller", async () => {
  const { output, requests } = await runExample("bind-tools.ts", [call("multiply", { a: 2, b: 3 })]);
  expect([requests[0].tool_choice.function.name, output]).toEqual([
    "multiply",
    expect.stringContaining("2 times 3 is 6."),
  ]);
});

test("the research team studies each topic, and its report is reviewed", async () => {
  const replies = [
    call("Team", { topics: ["bees", "ants"] }),
    "Facts.",
    "Facts.",
    "Draft.",
    "APPROVED",
    "Draft.",
    "Here.",
  ];
  const { output, requests } = await runExample("research-team.ts", replies);
  expect(requests[3].messages[1].content).toBe("Write the report.\n\nContext:\nFacts.\nFacts.");
  expect(output).toMatch(/Team → Researcher #2.*Here\. \{.*Researcher: \{[^}]*requests: 2/s);
});
