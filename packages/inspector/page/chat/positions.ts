import type { Step } from "../../src/wire.ts";

/** The position that `id` is directly under. */
export const parentOf = (id: string): string => id.replace(/\.?\d+$/, "");

/** A position and those that it is under, outermost first. */
export const positionsAround = (id: string): string[] => (id === "" ? [] : [...positionsAround(parentOf(id)), id]);

export const isInside = (id: string, position: string): boolean =>
  position === "" || `${id}.`.startsWith(`${position}.`);

/** Orders steps as they stand in the chat, where a code step comes after the calls under it. */
export function byPosition(left: Step, right: Step): number {
  const [a, b] = [left.id.split("."), right.id.split(".")];
  const at = a.findIndex((part, index) => part !== b[index]);
  return at < 0 || at === b.length ? b.length - a.length : Number(a[at]) - Number(b[at]);
}

/** The steps that record what an agent used as a tool answered. They take no time, since its chat did the work. */
export function agentResultsIn(steps: Step[]): Set<Step> {
  const holdChats = new Set(steps.map(({ chat }) => parentOf(chat)));
  return new Set(steps.filter(({ id, kind }) => kind === "tool" && holdChats.has(parentOf(id))));
}

/** Leaves out what a tool or a script did on its way to its result. */
export function withoutToolWork(steps: Step[]): Step[] {
  const runs = new Set(steps.filter(({ kind }) => kind === "tool" || kind === "code").map(({ id }) => id));
  return steps.filter(({ id }) => !positionsAround(parentOf(id)).some((position) => runs.has(position)));
}
