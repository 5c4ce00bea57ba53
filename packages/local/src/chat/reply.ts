import type { Token } from "node-llama-cpp";
import {
  type ModelReply,
  type ModelRequest,
  type ModelRun,
  type ToolChoice,
  type ToolDefinition,
  toolChoiceOf,
} from "#core";
import { SchemaGrammar } from "../grammar/schema-grammar.ts";
import { Completion, type Piece, type Served, textOf } from "../runtime/completion.ts";
import { callsGrammar, readCalls } from "./calls.ts";
import type { ChatFormat } from "./format.ts";
import { isGuess } from "./guesses.ts";
import { type Markers, TextReader } from "./text-reader.ts";

type Setting = Served & { format: ChatFormat; run: ModelRun };

/** A model that opens a call with more confidence than this is not second-guessed. */
const CERTAIN = 0.99;

/** The model writes freely until it opens a call, and from there a grammar holds it to the tools' schemas. */
export async function reply(request: ModelRequest, setting: Setting): Promise<ModelReply> {
  const { format, options, run } = setting;
  run.signal.throwIfAborted();
  const choice = toolChoiceOf(request, options.toolChoice) ?? "auto";
  const tools = callable(request.tools, choice);
  const { prompt, markers, isThinking } = format.render(choice === "none" ? { ...request, tools } : request);
  const completion = new Completion(prompt, setting, run.signal);
  const { usage } = completion;

  if (tools.length === 0 && request.outputSchema) {
    const grammar = new SchemaGrammar();
    const pieces = completion.pieces({ grammar: grammar.finish(grammar.add(request.outputSchema)) });
    return { content: textOf(await collect(pieces, run.onText)), usage };
  }

  async function write(mayDoubt: boolean, notFirst?: Token): Promise<ModelReply> {
    const reader = new TextReader(markers, isThinking, run.onText);
    let opening: Piece | undefined;
    if (choice === "auto" || choice === "none") {
      opening = await readText(completion.pieces({ weigh: mayDoubt ? "first" : undefined, notFirst }), reader, markers);
      if (!opening) return { content: reader.text, usage };
    }
    completion.write(format.callOpening, opening?.position);
    const isInDoubt = mayDoubt && (opening?.confidence ?? 1) < CERTAIN;
    const grammar = callsGrammar(tools, format.calls, typeof choice === "object");
    const pieces = await collect(completion.pieces({ grammar, weigh: isInDoubt ? "all" : undefined }));
    const toolCalls = readCalls(textOf(pieces), format.calls);
    // Only the first call tells: the model then copies its own guess with confidence.
    const isMadeUp = isInDoubt && toolCalls[0] && isGuess(toolCalls[0], pieces, request);
    if (!isMadeUp) return { content: reader.text || null, toolCalls, usage };
    // Made to begin in words, a model says what it lacks.
    completion.write([], prompt.length);
    return write(false, format.callOpening[0]);
  }
  // Sampling picks unlikely tokens on purpose, and a model in the middle of a task has nobody to ask.
  const mayDoubt = !options.temperature && request.messages.at(-1)?.role === "user";
  return write(mayDoubt && choice === "auto" && tools.length > 0);
}

function callable(tools: readonly ToolDefinition[], choice: ToolChoice): readonly ToolDefinition[] {
  if (choice === "auto") return tools;
  if (choice === "none") return [];
  const chosen = tools.filter(({ name }) => choice === "required" || name === choice.name);
  if (chosen.length > 0) return chosen;
  const offered = tools.map(({ name }) => name).join(", ") || "none";
  throw new Error(`toolChoice is ${JSON.stringify(choice)}, but the tools offered to the model are: ${offered}.`);
}

/** Gives the piece at which a call opens, if one does. */
async function readText(
  pieces: AsyncIterable<Piece>,
  reader: TextReader,
  markers: Markers,
): Promise<Piece | undefined> {
  const meaningful = Object.values(markers).flat().join("\n");
  const read: Piece[] = [];
  for await (const piece of pieces) {
    if (piece.isControl && !meaningful.includes(piece.text)) continue;
    read.push(piece);
    const end = reader.read(piece.text);
    if (end?.at === "stop") return undefined;
    if (end) {
      let { excess } = end;
      return read.findLast(({ text }) => {
        excess -= text.length;
        return excess <= 0;
      });
    }
  }
  reader.finish();
  return undefined;
}

async function collect(pieces: AsyncIterable<Piece>, onText?: (text: string) => void): Promise<Piece[]> {
  const all: Piece[] = [];
  for await (const piece of pieces) {
    all.push(piece);
    onText?.(piece.text);
  }
  return all;
}
