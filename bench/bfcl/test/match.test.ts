import { expect, test } from "vitest";
import { faultOf } from "../match.ts";
import { pairedGain, share } from "../statistics.ts";

const caseOf = (properties, answers, required = []) => ({
  functions: [{ name: "f", parameters: { type: "object", properties, required } }],
  expected: answers.map((accepted) => ({ name: "f", accepted })),
});
const calls = (...list) => list.map((args) => ({ name: "f", args }));
const integer = { type: "integer" };

test.each([
  ["string", ["New York, NY"], "new-york ny", true],
  ["string", ['say "hi"'], "say 'hi'", true],
  ["string", ["New York"], "New York City", false],
  ["string", ["5"], 5, false],
  ["integer", [5], "5", false],
  ["integer", [4, 5], 5, true],
  ["integer", [5, ""], "", false],
  ["number", [0.05], 5, false],
  ["boolean", [true], "true", false],
  ["array", [["a b", "c"]], ["AB", "c"], true],
  ["array", [[1, 2]], [2, 1], false],
  ["array", [[1, 2]], [1], false],
  ["array", [[1], ""], [], true],
  ["array", [[["a b"]]], [["ab"]], false],
  ["array", [[{ k: ["x", "y"] }]], [{ k: "Y" }], true],
  ["array", ["data['sales']"], "data['sales']", true],
  ["array", ["data['sales']"], "DATA['sales']", false],
  ["object", [{ k: ["a b"], more: ["", 1] }], { k: "AB" }, true],
  ["object", [{ k: ["a"], more: [1] }], { k: "a" }, false],
  ["object", [{ k: ["a"] }], { k: "a", constructor: 1 }, false],
  ["object", [{ k: [[1, 2]] }], { k: [1, 2] }, true],
])("a %s that may be %j is given %j: %s", (type, accepted, value, isRight) => {
  expect(faultOf(calls({ x: value }), caseOf({ x: { type } }, [{ x: accepted }])) === undefined).toBe(isRight);
});

test("calls may come in any order, but each answers only once", () => {
  const both = caseOf({ x: integer }, [{ x: [1] }, { x: [2] }]);
  expect(faultOf(calls({ x: 2 }, { x: 1 }), both)).toBeUndefined();
  expect(faultOf(calls({ x: 1 }, { x: 1 }), both)).toBe("f: x is 1, not one of [2]");
  expect(faultOf(calls({ x: 1 }, { x: 2 }, { x: 2 }), both)).toBe("made 3 calls, not 2");
  expect(faultOf([...calls({ x: 1 }), { name: "g", args: { x: 2 } }], both)).toBe("f: not called");
});

test("a parameter may be left out only if both the schema and the answer allow it", () => {
  const properties = { x: integer, y: integer };
  expect(faultOf(calls({}), caseOf(properties, [{ x: [1, ""] }]))).toBeUndefined();
  expect(faultOf(calls({}), caseOf(properties, [{ x: [1] }]))).toBe("f: x is missing");
  expect(faultOf(calls({}), caseOf(properties, [{ x: [1, ""] }], ["x"]))).toBe("f: x is missing");
});

test("a parameter may be given only if both the schema and the answer have it", () => {
  const each = caseOf({ x: integer }, [{ y: [1, ""] }]);
  expect(faultOf(calls({ x: 1 }), each)).toBe("f: x is not expected");
  expect(faultOf(calls({ y: 1 }), each)).toBe("f: y is not expected");
});

test("where no tool fits, only a call that can be read is wrong", () => {
  const none = caseOf({}, []);
  expect([faultOf([], none), faultOf([{ name: "f" }], none)]).toEqual([undefined, undefined]);
  expect(faultOf(calls({}), none)).toBe("called a tool where none fits");
});

const outcomes = (...runs) => runs.flatMap(([count, value]) => Array(count).fill(value));
const near = (value) => expect.closeTo(value, 3);

test("a share has Wilson's interval, which is not empty at 100%", () => {
  expect(share(outcomes([50, true], [50, false]))).toEqual({ value: 0.5, low: near(0.4038), high: near(0.5962) });
  expect(share(outcomes([10, true]))).toEqual({ value: 1, low: near(0.7225), high: near(1) });
});

test("a paired gain rests on the cases where two paths disagree", () => {
  const ours = outcomes([20, true], [5, false], [73, true]);
  const theirs = outcomes([20, false], [5, true], [73, true]);
  // 0.15 ± 1.96 × √(26 − 15² / 100) / 100
  expect(pairedGain(ours, theirs)).toEqual({ value: 15 / 98, low: near(0.0545), high: near(0.2455), won: 20, lost: 5 });
});
