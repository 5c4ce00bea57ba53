import { BlobStore } from "../journal/blob-store.ts";
import { type Finished, type Header, positionAfter, type StepKind, scopesOf } from "../journal/format.ts";
import { newHeader } from "../journal/journal.ts";
import { readChat } from "../journal/read.ts";
import { serialise } from "../tools/output.ts";
import { readCalls } from "../tools/read-call.ts";
import { draftOf, type Input, isInput, type Message, type ToolMessage } from "../types/messages.ts";
import type { SuggestedCall } from "../types/model.ts";
import { type Approval, checkAnswer, type Question } from "../types/question.ts";
import type { JournalEntry, Store } from "../types/store.ts";
import { ToolOutput } from "../types/tool.ts";
import { anything, text } from "../util/options.ts";
import { isRecord, preview } from "../util/values.ts";
import { checkRunOptions } from "./option-rules.ts";

/** A stored chat's finished steps, in the order of the chat. Any `id` can be given to `forkChat`. */
export async function listSteps(
  chatId: string,
  options: { store: Store },
): Promise<{ id: string; kind: StepKind; agent: string; outcome: unknown }[]> {
  checkRunOptions("listSteps()", options, {}, ["store"]);
  const { steps } = readChat(chatId, await options.store.read(chatId));
  return steps.map(({ id, kind, agent, outcome }) => ({ id, kind, agent, outcome }));
}

/**
 * Copies a chat up to and including one step, whose outcome `replace` may change. Gives the new chat's id. An approval
 * is copied only if its call has run, so the fork asks afresh before it runs anything.
 *
 * @example
 * const chatId = await forkChat("ada", { store, at: "2.1", replace: "And Sweden's?" });
 * await agent.thread({ store, chatId }).resume();
 */
export async function forkChat(
  chatId: string,
  options: { store: Store; at: string; replace?: unknown },
): Promise<string> {
  checkRunOptions("forkChat()", options, { at: text, replace: anything }, ["store", "at"]);
  const { store, at, replace } = options;
  const original = await store.read(chatId);
  const { header, steps } = readChat(chatId, original);
  const kept = steps.slice(0, steps.findIndex(({ id }) => id === at) + 1);
  const last = kept.pop();
  if (!last)
    throw new Error(
      `Chat "${chatId}" has no finished step "${at}". listSteps(chatId, { store }) gives those that it has.`,
    );

  const outcome = replace === undefined ? undefined : replacement(last, replace, kept);
  const answer = replace !== undefined && last.kind === "answer" ? last.id : undefined;
  kept.push(replace === undefined ? last : { ...last, outcome, hooked: undefined, replaced: true });
  const copied = withoutUnusedApprovals(withEarlierUpdates(kept, steps, original), answer);
  const entries = forkEntries(
    original,
    { ...newHeader(header.opening), format: header.format, forkOf: { chatId, at } },
    copied,
  );

  return storeCopy(store, [...entries, ...suspendedAround(copied, steps)]);
}

/**
 * Stores the start of a rerun, and gives its id. Resuming it asks the models again, and takes every tool's result from
 * the original. A thread's messages are sent to it afresh, each with the id of its turn in the original.
 */
export async function beginRerun(chatId: string, store: Store): Promise<string> {
  const original = await store.read(chatId);
  const { opening } = readChat(chatId, original).header;
  const header: Header = { ...newHeader(opening), forkOf: { chatId }, rerun: true };
  return storeCopy(store, new BlobStore().pack(header).reverse());
}

async function storeCopy(store: Store, entries: readonly JournalEntry[]): Promise<string> {
  const forkId = crypto.randomUUID();
  const writer = await store.open(forkId);
  try {
    for (const entry of entries) await writer.append(entry, { sync: false });
  } catch (error) {
    await writer
      .close()
      .then(() => store.delete(forkId))
      .catch(() => {});
    throw error;
  }
  await writer.close();
  return forkId;
}

/** The fork's journal. A thread's earlier turns are copied as they are, and of the last only the `steps`. */
function forkEntries(original: readonly JournalEntry[], header: Header, steps: Finished[]): JournalEntry[] {
  const turnId = steps.at(-1)?.id.split(".")[0];
  const turnsAt = original.flatMap(({ type }, at) => (type === "turn" ? at : []));
  const ownAt = turnsAt.find((at) => original[at]?.id === turnId);
  const nextAt = turnsAt.find((at) => at > (ownAt ?? Infinity));
  const earlier = ownAt === undefined ? [] : original.slice(turnsAt[0], ownAt + 1);
  const edited = steps.find(({ id, replaced }) => replaced && id === `${turnId}.1`)?.outcome as Message | undefined;
  if (edited) earlier.push(...earlier.splice(-1).map((turn) => ({ ...turn, message: inputOf(edited) })));
  const own = original.slice(ownAt, nextAt);
  const blobs = new BlobStore();
  return [
    ...original.slice(0, 1).filter(({ type }) => type === "submission"),
    ...blobs.pack(header).reverse(),
    ...earlier
      .filter(({ type }) => type !== "submission")
      .map((entry) => (entry.type === "turn" ? { ...entry, runId: header.runId, rerunOf: undefined } : entry)),
    ...["state", "budget"].flatMap((kept) => own.findLast(({ type }) => type === kept) ?? []),
    ...steps.filter(({ id }) => ownAt === undefined || id.startsWith(`${turnId}.`)).flatMap((step) => blobs.pack(step)),
  ];
}

/** A fork inside a tool's or a script's own steps has that tool or script start again, and go on from what is copied. */
function suspendedAround(copied: readonly Finished[], steps: readonly Finished[]): JournalEntry[] {
  const open = new Set(copied.flatMap(({ id }) => scopesOf(id)));
  for (const { id } of copied) open.delete(id);
  return steps
    .filter(({ id }) => open.has(id))
    .flatMap(({ id, chat, kind, agent, input, at }) =>
      ["started", "suspended"].map((type) => ({ type, id, chat, kind, agent, input, at })),
    );
}

function inputOf({ content, attachments }: Message): Input {
  return attachments ? { content: content ?? "", attachments } : (content ?? "");
}

/** A stored state holds the updates of overlapping calls that finished first. Those must not run again in the fork. */
function withEarlierUpdates(kept: Finished[], steps: Finished[], original: readonly JournalEntry[]): Finished[] {
  const keptIds = new Set(kept.map(({ id }) => id));
  const written = original.filter(({ type }) => type === "step");
  const earlier = written.slice(0, written.findLastIndex(({ id, state }) => state && keptIds.has(String(id))) + 1);
  const missing = earlier.filter(({ id }) => !keptIds.has(String(id)));
  if (!missing.some(({ state }) => state)) return kept;
  const missingIds = new Set(missing.map(({ id }) => id));
  return [...kept, ...steps.filter(({ id }) => missingIds.has(id))];
}

/** Drops each approval whose call has not finished, but the `given` one. An open question gets a new id, which no old answer fits. */
function withoutUnusedApprovals(steps: Finished[], given: string | undefined): Finished[] {
  const kinds = new Map(steps.map(({ id, kind }) => [id, kind]));
  // An agent's `tool` step follows its chat. Format 1 has none, so there a later message shows that the call is over.
  const isUsed = ({ id, chat }: Finished, at: number) =>
    kinds.has(positionAfter(id)) ||
    kinds.get(positionAfter(positionAfter(id))) === "tool" ||
    steps.slice(at).some((later) => later.kind === "message" && later.chat === chat);
  const kept = steps.filter((step, at) => {
    const isApproval = step.kind === "answer" && (step.outcome as Approval | null)?.approve === true;
    return !isApproval || step.id === given || isUsed(step, at);
  });
  return kept.map((step, at) => {
    const isOpen = step.kind === "question" && kept[at + 1]?.id !== positionAfter(step.id);
    return isOpen ? { ...step, outcome: { ...(step.outcome as Question), id: crypto.randomUUID() } } : step;
  });
}

/** Brings what the caller gave to the form in which a step of this kind is recorded. */
function replacement(step: Finished, given: unknown, earlier: Finished[]): unknown {
  const refuse = (expected: string): never => {
    throw new TypeError(
      `Step ${step.id} is a ${step.kind} step, so "replace" must be ${expected}, not ${preview(given)}.`,
    );
  };
  const asText = () => (typeof given === "string" ? given : refuse("a string"));
  switch (step.kind) {
    case "tool": {
      const { toolCallId, name } = step.outcome as ToolMessage;
      if (isRecord(given) && "toolCallId" in given)
        return { ...given, toolCallId, name, content: serialise(given.content) };
      const output = new ToolOutput(given, {});
      return { toolCallId, name, content: serialise(output.content), ...output.extras };
    }
    case "model":
    case "message":
    case "reply": {
      const reply = typeof given === "string" ? { content: given } : given;
      if (!isRecord(reply) || (typeof reply.content !== "string" && !Array.isArray(reply.toolCalls))) {
        return refuse("a string, or { content, toolCalls }");
      }
      const { from, to, usage } = (step.outcome ?? {}) as Partial<Message> & { usage?: unknown };
      const toolCalls = readCalls((reply.toolCalls ?? []) as SuggestedCall[]);
      const input = { content: reply.content ?? "", attachments: reply.attachments };
      if (!isInput(input)) return refuse("{ content, attachments: [{ mediaType, data (base64) or url }] }");
      const { content = null, sources, exitCode, artifact, providerData } = reply;
      const draft = { ...draftOf(input), content, sources, exitCode, artifact, providerData };
      return { from, to, usage, ...draft, ...(toolCalls.length > 0 && { toolCalls }) };
    }
    case "code":
      if (typeof given === "string") return { exitCode: 0, output: given };
      if (isRecord(given) && typeof (typeof given.exitCode === "number" ? given.output : given.problem) === "string")
        return given;
      return refuse("a string, or { exitCode, output }");
    case "answer":
      return checkAnswer(earlier.at(-1)?.outcome as Question, given);
    case "needsApproval":
      return typeof given === "boolean" ? given : refuse("true or false");
    case "recall":
    case "speaker":
    case "system":
    case "summary":
      return asText();
    case "call":
    case "chats":
    case "window":
      return refuse("left out");
    case "question":
      return refuse("left out. Replace the answer step after it instead");
  }
}
