// Finds the messages that a model's request was made from. A journal records only their range.
import { type Finished, historyOf as historyOfTurn, type Message, type Shown } from "#core";
import { type Contents, isThread, plansOf } from "./contents.ts";

/** A message and where it stands: a step's id, or `history:<chat>:<index>`. One from an earlier turn's monologue has an `owner`. */
type Placed = { id: string; message: Message; owner?: string };

export type Request = Finished & { shown: Shown };

export const isRequest = (step: Finished): step is Request => step.shown !== undefined;

/** The `history` option of each outermost chat. A thread has none: a turn's history is the turns before it. */
export const givenHistoriesOf = (stored: Contents): Placed[][] =>
  isThread(stored) ? [] : [...plansOf(stored).keys()].map((chat) => historyOf(stored, chat));

/** The messages in a request's window, and how many before them the journal lacks. */
export function windowOf(stored: Contents, request: Request): { messages: Message[]; unrecorded: number } {
  const { start, end, kept = [], note } = request.shown;
  const known = transcriptOf(stored, request);
  const missing = unrecordedLength(stored, request);
  const indexes = [...kept, ...Array.from({ length: end - start }, (_, at) => start + at)];
  const recorded = indexes.flatMap((index) => known[index - missing]?.message ?? []);
  return {
    messages: note ? [{ from: "", to: "", content: note }, ...recorded] : recorded,
    unrecorded: indexes.length - recorded.length,
  };
}

/** The messages that an outermost chat began with. For a turn, they are what it was given of the turns before it. */
function historyOf(stored: Contents, chat: string): Placed[] {
  const entry = stored.turns.find((turn) => turn.entry.id === chat)?.entry;
  const history = entry
    ? historyOfTurn({
        entry,
        earlier: stored.turns.filter(({ number }) => number >= entry.from && number < Number(chat)),
      })
    : (plansOf(stored).get(chat)?.history ?? []).map((message) => ({ message }));
  return history.map((placed, at) => ({ ...placed, id: `history:${chat}:${at}` }));
}

/** The messages that a request's range counts: its chat's, and for a monologue those around it that the agent knows. */
function transcriptOf(stored: Contents, request: Request): Placed[] {
  const { outer = request.chat, remembers } = request.shown;
  const before = stored.steps.slice(0, stored.steps.indexOf(request));
  const monologues = remembers
    ? before.filter(({ agent, shown }) => agent === request.agent && shown?.outer === outer)
    : [];
  const chats = new Set([outer, request.chat, ...monologues.map(({ chat }) => chat)]);
  const sent = before
    .filter(({ kind, chat, outcome }) => kind === "message" && outcome && chats.has(chat))
    .map(({ id, outcome }) => ({ id, message: outcome as Message }));
  const history = historyOf(stored, outer).filter(({ owner }) => !owner || (remembers && owner === request.agent));
  return [...history, ...sent];
}

/**
 * The length of a nested chat's history, which a range counts and no journal holds. A request for a reply shows it, since
 * its range ends where the transcript does. One for a summary may end sooner.
 */
function unrecordedLength(stored: Contents, request: Request): number {
  const chatOf = ({ chat, shown }: Request) => shown.outer ?? chat;
  const requests = stored.steps.filter(isRequest).filter((each) => chatOf(each) === chatOf(request));
  const whole = requests.find(({ shown }) => shown.prompt === undefined) ?? (requests.at(-1) as Request);
  return Math.max(0, whole.shown.end - transcriptOf(stored, whole).length);
}
