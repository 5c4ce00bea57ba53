import { type Finished, hashOf, printable, type RequestMessage, render, type ToolMessage, View } from "#core";
import type { Contents } from "../reading/contents.ts";
import { type Request, windowOf } from "../reading/transcript.ts";
import { describe } from "../values.ts";
import type { Shown, ShownMessage } from "../wire.ts";
import { Previewer } from "./previews.ts";
import { callOf } from "./steps.ts";

type Rebuilt = { messages: readonly RequestMessage[]; unrecorded: number; digest(): string };

/** What a model was offered and shown. Of the messages, it has the last `limit`. */
export function shownOf(stored: Contents, request: Request, limit: number): Shown {
  const { model, system, tools, hooked } = request.shown;
  const { messages, unrecorded, digest } = rebuild(stored, request);
  const earlier = Math.max(0, messages.length - limit);
  const made = system === undefined ? systemStepOf(stored, request) : undefined;
  return {
    model: printable(model),
    system: made ? printable(String(made.outcome)) : system && printable(system),
    systemStep: made && { id: made.id, isWhole: hashOf(made.outcome || undefined) === request.input?.system },
    tools: tools.map(({ name, description, parameters }) => ({
      name: printable(name),
      description: printable(description),
      parameters: describe(parameters),
    })),
    messages: messages
      .slice(earlier)
      .map((message, at) => shownMessageOf(message, new Previewer(`shown:${request.id}:${earlier + at}`))),
    earlier,
    unrecorded,
    isExact: digest() === request.input?.messages,
    isHooked: hooked === true,
  };
}

/** Makes a request's messages again, with the code that made them first. */
export function rebuild(stored: Contents, request: Request): Rebuilt {
  const { model, prompt, resultLimit, inGroup, handles = [], followUp = [] } = request.shown;
  const { messages: window, unrecorded } = windowOf(stored, request);
  if (prompt !== undefined) {
    const lines = window.map((message) => render(message, resultLimit)).filter(Boolean);
    const content = `<conversation>\n${lines.join("\n\n")}\n</conversation>\n\n${prompt}`;
    const messages: RequestMessage[] = [{ role: "user", content }, ...followUp];
    return { messages, unrecorded, digest: () => hashOf(messages) };
  }
  const withArtifacts = window.flatMap(({ toolResults = [] }) =>
    toolResults.filter(({ artifact }) => artifact !== undefined),
  );
  // Counted from the end, since it is the start that a journal may lack.
  const handleOf = (result: ToolMessage) => handles.at(withArtifacts.indexOf(result) - withArtifacts.length);
  const view = new View({
    name: request.agent,
    modelId: model,
    isInGroup: inGroup,
    maxToolResultLength: resultLimit,
    handleOf,
  });
  return { messages: view.update(window), unrecorded, digest: () => view.digest() };
}

export function shownMessageOf(message: RequestMessage, previewer: Previewer): ShownMessage {
  const { role, name, content } = message;
  return {
    role,
    name: name && printable(name),
    text: printable(content ?? ""),
    length: content?.length ?? 0,
    calls: role === "assistant" ? (message.toolCalls ?? []).map(callOf) : [],
    previews: role === "assistant" ? [] : previewer.of(message),
    isError: role === "tool" && message.isError === true,
  };
}

/** The step in which an async function made the system message for a reply. Only the work of a window comes between. */
function systemStepOf({ steps }: Contents, request: Request): Finished | undefined {
  if (request.shown.prompt !== undefined) return undefined;
  const previous = steps
    .slice(0, steps.indexOf(request))
    .findLast(({ kind, shown }) => kind !== "window" && shown?.prompt === undefined);
  return previous?.kind === "system" ? previous : undefined;
}
