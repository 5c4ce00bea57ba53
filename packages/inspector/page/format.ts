import type { Summary } from "../src/wire.ts";

const NUMBER = new Intl.NumberFormat("en");
const COST = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const TIME = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export const count = (amount: number, noun: string): string =>
  `${NUMBER.format(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const number = (amount: number): string => NUMBER.format(amount);

export const time = (at: number): string => TIME.format(at);

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

export function spending({ inputTokens, outputTokens, cost, incomplete }: Omit<Summary["usage"], "requests">): string {
  const tokens = `${incomplete ? "at least " : ""}${count(inputTokens + outputTokens, "token")}`;
  return cost === undefined ? tokens : `${tokens} · cost ${COST.format(cost)}`;
}

/** A model's id without its endpoint. */
export const modelName = (id = ""): string => id.replace(/ at \S+/g, "");
