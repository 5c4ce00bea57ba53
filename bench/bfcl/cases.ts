// Reads the Berkeley Function Calling Leaderboard (Yan, Mao, Ji, Zhang, Patil, Stoica and Gonzalez; Apache-2.0).
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const CATEGORIES: string[] = ["simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance"];

export type Parameter = {
  type?: string;
  items?: Parameter;
  properties?: Record<string, Parameter>;
  required?: string[];
};
export type Definition = { name: string; description: string; parameters: Parameter };
/** Each parameter's accepted values. "" means that it may be left out. */
export type Expected = { name: string; accepted: Record<string, unknown[]> };

export type Case = {
  id: string;
  category: string;
  messages: { role: string; content: string }[];
  /** With JSON Schema's type names, and no dots in a name. */
  functions: Definition[];
  /** Empty where the right answer is no call. */
  expected: Expected[];
};

type Question = { id: string; question: Case["messages"][]; function: Definition[] };
type Answer = { id: string; ground_truth: Record<string, Expected["accepted"]>[] };

const TYPES: Record<string, string> = { dict: "object", float: "number", tuple: "array", any: "string" };
const undotted = (name: string): string => name.replaceAll(".", "_");

export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

export function readCases(folder: string, categories: string[] = CATEGORIES): Case[] {
  return categories.flatMap((category) => {
    const name = `BFCL_v4_${category}.json`;
    const questions = linesOf<Question>(join(folder, name));
    const hasAnswers = !category.endsWith("irrelevance");
    const answers = hasAnswers ? linesOf<Answer>(join(folder, "possible_answer", name)) : [];
    const truths = new Map(answers.map(({ id, ground_truth }) => [id, ground_truth]));
    return questions.map(({ id, question: [messages, ...later], function: functions }) => {
      if (!messages || later.length > 0 || !functions) throw new Error(`${id} is not a single-turn case.`);
      if (hasAnswers && !truths.has(id)) throw new Error(`possible_answer/${name} has no answer for ${id}.`);
      const expected = (truths.get(id) ?? []).flatMap((call) => {
        return Object.entries(call).map(([name, accepted]) => ({ name: undotted(name), accepted }));
      });
      return { id, category, messages, functions: functions.map(standard), expected };
    });
  });
}

function standard({ name, description, parameters }: Definition): Definition {
  const mapped = JSON.stringify(parameters, (key, value) => {
    return (key === "type" && typeof value === "string" && TYPES[value]) || value;
  });
  return { name: undotted(name), description, parameters: JSON.parse(mapped) };
}

function linesOf<Line>(file: string): Line[] {
  try {
    const lines = readFileSync(file, "utf8").trim().split("\n");
    return lines.map((line) => JSON.parse(line));
  } catch (cause) {
    const fix = "Name BFCL's data folder, which holds BFCL_v4_*.json and possible_answer/.";
    throw new Error(`Cannot read ${file}: ${(cause as Error).message}. ${fix}`, { cause });
  }
}

/**
 * A stretch of one seeded order, in which the categories take turns. So a larger sample holds the smaller one, and
 * samples that `skip` each other share no case.
 */
export function sample(cases: Case[], { size, seed, skip }: { size: number; seed: number; skip: number }): Case[] {
  const drawn = new Map<string, number>();
  return cases
    .map((each) => ({ each, lot: digest(`${seed} ${each.id}`) }))
    .sort((a, b) => (a.lot < b.lot ? -1 : 1))
    .map(({ each }) => {
      const round = drawn.get(each.category) ?? 0;
      drawn.set(each.category, round + 1);
      return { each, round };
    })
    .sort((a, b) => a.round - b.round)
    .slice(skip, skip + size)
    .map(({ each }) => each);
}
