import { askForChoice } from "../runtime/ask.ts";
import type { Turn } from "../runtime/conversation.ts";
import { ownSystemMessage, shownMessages } from "../runtime/model-reply.ts";
import { consult } from "../runtime/model-request.ts";
import {
  type AgentDefinition,
  type GroupRules,
  SELECTION_METHODS,
  type SelectionMethod,
  type SpeakerFunction,
} from "../types/agent.ts";
import type { RequestMessage } from "../types/model.ts";
import type { StopReason } from "../types/result.ts";
import { escapeRegExp } from "../util/text.ts";
import { preview } from "../util/values.ts";

const MANUAL_ATTEMPTS = 3;

/** The methods that a function may leave one choice to. */
const METHODS: readonly string[] = SELECTION_METHODS.filter((method) => method !== "handoff");

/** The members in turn, starting after `speaker`. After an outsider, the first member starts. */
export function membersAfter(speaker: AgentDefinition, members: readonly AgentDefinition[]): AgentDefinition[] {
  const next = members.indexOf(speaker) + 1;
  return [...members.slice(next), ...members.slice(0, next)];
}

/** Who may follow `speaker`, in turn. */
export function candidatesAfter(
  speaker: AgentDefinition,
  { members, transitions, allowRepeatSpeaker }: GroupRules,
): AgentDefinition[] {
  const allowed = transitions && members.includes(speaker) ? (transitions.get(speaker) ?? []) : members;
  return membersAfter(speaker, members).filter(
    (member) => allowed.includes(member) && (allowRepeatSpeaker || member !== speaker),
  );
}

/** Picks a group's next speaker. The turn is the manager's. */
export async function selectSpeaker(turn: Turn, rules: GroupRules): Promise<AgentDefinition | StopReason> {
  const { speakerSelection } = rules;
  const choice =
    typeof speakerSelection === "function" ? await askFunction(turn, rules, speakerSelection) : speakerSelection;
  if (typeof choice !== "string") return choice ?? "noSpeaker";

  const candidates = candidatesAfter(turn.chat.lastSpeaker as AgentDefinition, rules);
  const [nextInTurn] = candidates;
  if (!nextInTurn) return "noSpeaker";
  if (candidates.length === 1 || choice === "roundRobin") return nextInTurn;

  const listed = rules.members.filter((member) => candidates.includes(member));
  if (choice === "random") {
    const name = await turn.steps.step(
      { kind: "speaker", agent: turn.speaker.name },
      () => listed[Math.floor(Math.random() * listed.length)]?.name,
    );
    return memberNamed(name, rules);
  }
  const picked = choice === "manual" ? await askPerson(turn, listed) : undefined;
  return picked ?? (await askSelector(turn, listed, rules.maxSelectorRetries)) ?? nextInTurn;
}

async function askFunction(
  { chat, speaker, steps }: Turn,
  rules: GroupRules,
  choose: SpeakerFunction,
): Promise<AgentDefinition | SelectionMethod | undefined> {
  // A member is recorded by its name, and a method apart, since a member may be named "auto".
  const outcome = await steps.step(
    { kind: "speaker", agent: speaker.name },
    async (): Promise<string | { method: SelectionMethod } | undefined> => {
      const agents = rules.members.map(({ agent }) => agent);
      const choice = await choose((chat.lastSpeaker as AgentDefinition).agent, { ...chat.state, agents });
      if (choice === undefined || choice === null) return undefined;
      if (typeof choice === "string" && METHODS.includes(choice)) return { method: choice };
      if (typeof choice !== "string" && agents.includes(choice)) return choice.name;
      throw new TypeError(
        `speakerSelection returned ${preview(choice)}. Return a member of the group, one of ${METHODS.join(", ")}, or nothing.`,
      );
    },
  );
  return typeof outcome === "string" ? memberNamed(outcome, rules) : outcome?.method;
}

function memberNamed(name: string | undefined, { members }: GroupRules): AgentDefinition {
  const member = members.find((candidate) => candidate.name === name);
  if (!member) throw new Error(`The journal picks ${preview(name)} to speak, who is not a member of the group.`);
  return member;
}

/** Takes a name or a number. Enter, or three answers that are neither, leave the choice to the manager. */
async function askPerson(
  turn: Turn,
  candidates: AgentDefinition[],
): Promise<AgentDefinition | "humanExit" | undefined> {
  for (let attempt = 0; attempt < MANUAL_ATTEMPTS; attempt++) {
    const typed = (
      await askForChoice(
        turn,
        candidates.map(({ name }) => name),
      )
    ).trim();
    if (typed === "") return undefined;
    if (typed === "exit") return "humanExit";
    const named = findMentioned(typed, candidates);
    const picked = named.length === 1 ? named[0] : candidates[Number(typed) - 1];
    if (picked) return picked;
  }
  return undefined;
}

/** Asks the manager's model who speaks next, correcting it up to `retries` times. Gives nothing if it never names one. */
async function askSelector(
  turn: Turn,
  candidates: AgentDefinition[],
  retries: number,
): Promise<AgentDefinition | undefined> {
  if (!turn.speaker.model) return undefined;
  const names = candidates.map(({ name }) => name).join(", ");
  // Every member is listed, so that the request starts alike whoever may speak. Format 1's recordings list the candidates.
  const listed = turn.chat.run.isFormat1 ? candidates : turn.chat.policy.members;
  const roles = listed.map(({ name, description }) => `${name}: ${description}`).join("\n");
  const system = `${(await ownSystemMessage(turn)) || "You chair a conversation, and decide who speaks next."}\n\nThe candidates are:\n${roles}`;
  const prompt = `Who should speak next? Reply with exactly one of these names, and nothing else: ${names}.`;
  const transcript = await shownMessages(turn, () => system + prompt);

  const followUp: RequestMessage[] = [];
  for (let attempt = 0; attempt <= retries; attempt++) {
    const answer = await consult(turn, transcript, prompt, { system, followUp });
    const named = findMentioned(answer, candidates);
    if (named.length === 1) return named[0];
    const fault = named.length > 1 ? "That names more than one candidate." : "That names no candidate.";
    followUp.push(
      { role: "assistant", content: answer || "(nothing)" },
      { role: "user", content: `${fault} ${prompt}` },
    );
  }
  turn.chat.run.logger?.warn(
    { agent: turn.speaker.name },
    "the selector named no single speaker, so round robin decides",
  );
  return undefined;
}

/** The candidates named in `text` as whole words. Case is ignored only when no name matches with it. */
function findMentioned(text: string, candidates: AgentDefinition[]): AgentDefinition[] {
  // Longer names go first and are struck out, so that "senior writer" is not also "writer".
  const longestFirst = candidates.toSorted((a, b) => b.name.length - a.name.length);
  const search = (flags: string) => {
    let rest = text;
    return longestFirst.filter(({ name }) => {
      const spelling = escapeRegExp(name).replaceAll("_", "(?:\\\\?_| )");
      const before = rest;
      rest = rest.replace(new RegExp(`(?<![A-Za-z0-9_])${spelling}(?![A-Za-z0-9_])`, flags), "\n");
      return rest !== before;
    });
  };
  const exact = search("g");
  return exact.length > 0 ? exact : search("gi");
}
