import { Type } from "typebox";
import { distinctLegalName } from "../tools/definition.ts";
import { serialise } from "../tools/output.ts";
import { type ArgsOf, type InputOf, setTarget, tool } from "../tools/tool.ts";
import type { Agent, ChatConfig } from "../types/agent.ts";
import type { ChatResult } from "../types/result.ts";
import type { Infer, Schema } from "../types/schema.ts";
import type { Tool } from "../types/tool.ts";
import { anything, checkOptions, flag, text, wholeNumber } from "../util/options.ts";
import { openChat, startRun } from "./start-run.ts";

/** How an agent is offered as a tool. */
export type AgentToolOptions<Parameters = Schema | undefined, Output = Schema | undefined> = {
  /** The tool's name. By default it is the agent's, with any character that a tool's name cannot have replaced. */
  name?: string;
  /** What the calling model reads. By default it is the agent's `description`. */
  description?: string;
  /** Has a person approve each call. */
  needsApproval?: boolean;
  /** The schema of the tool's arguments, which the agent gets as JSON. By default there is one, `message`. */
  parameters?: Parameters;
  /** The schema of the agent's answer. By default the answer is text. */
  output?: Output;
  /** How often a wrong answer is sent back with its faults. 2 by default. */
  outputRetries?: number;
};

/** An agent as a tool, which `asTool` gives. `Parameters` and `Output` are the types of the schemas that it was given. */
export type AgentTool<Parameters = undefined, Output = undefined, Context = unknown> = Tool<
  Parameters extends undefined ? { message: string } : ArgsOf<Parameters>,
  Output extends undefined ? string : Infer<Output>,
  Parameters extends undefined ? { message: string } : InputOf<Parameters>,
  Context
>;

const RULES = {
  name: text,
  description: text,
  needsApproval: flag,
  parameters: anything,
  output: anything,
  outputRetries: wholeNumber(0),
};

const MESSAGE = Type.Object({
  message: Type.String({ description: "The whole task or question. Nothing else is passed on." }),
});

export function agentTool(agent: Agent, options: AgentToolOptions, ask: (message: string) => ChatConfig): Tool {
  checkOptions("asTool()", options, RULES);
  const { parameters, output, needsApproval } = options;
  const configOf = (args: unknown) => ask(parameters ? serialise(args) : (args as { message: string }).message);
  // A group cannot give a typed answer, and that is better said now than at the first call.
  if (output) ask("");

  const made = tool({
    name: options.name ?? distinctLegalName(agent.name),
    description: options.description ?? (agent.description || `Ask ${agent.name}.`),
    parameters: parameters ?? MESSAGE,
    needsApproval,
    // This serves `invoke`. A chat goes to the target instead.
    async execute(args, parent) {
      const open = openChat({ call: "run", configs: [configOf(args)] });
      const result = await startRun<ChatResult & { output?: unknown }>(open, { parent, silent: true });
      if (!result.summary) throw new Error(`${agent.name} gave no answer: its chat ended as "${result.stopReason}".`);
      return output ? result.output : result.summary;
    },
  });
  setTarget(made, {
    chat(args) {
      const { question, ...config } = configOf(args);
      return { ...config, question: question && { ...question, mayMisfit: true } };
    },
  });
  return made as Tool;
}
