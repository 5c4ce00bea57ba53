import { createContext } from "preact";
import type { Step } from "../../src/wire.ts";

type OpenChat = {
  id: string;
  agents: string[];
  /** The step whose panel is open. */
  step?: string;
  /** Set on the original's side of a comparison. */
  isOriginal?: boolean;
};

/** What the parts of an open chat share. */
export const ChatContext = createContext<OpenChat>({ id: "", agents: [] });

const HUES = [275, 165, 55, 340, 230, 125, 305, 195];

/** The style that gives an agent its colour. Its tools share it. */
export function tintOf(agents: string[], name: string): Record<string, number> {
  const at = Math.max(0, agents.indexOf(name.replace(/_tools$/, "")));
  return { "--hue": HUES[at % HUES.length] as number };
}

/** The agents in the order in which they first appear, which decides their colours. */
export function agentsOf(steps: Step[]): string[] {
  const names = new Set(steps.flatMap(({ agent, said }) => (said ? [said.from, said.to] : agent)));
  return [...names].filter((name) => !name.endsWith("_tools"));
}
