import { type ArgsOf, checkOptions, rules, type Schema, setTarget, type Tool, type ToolSpec, tool } from "#core";

type RemoteSpec<Parameters> = Pick<
  ToolSpec<Parameters, Schema, unknown>,
  "name" | "description" | "parameters" | "returns" | "needsApproval"
> & {
  /** The queue of the workers that hold the real tool, under the same name. */
  taskQueue: string;
};

const { anything, name } = rules;
const SPEC_RULES = {
  name: anything,
  description: anything,
  parameters: anything,
  returns: anything,
  needsApproval: anything,
  taskQueue: name,
};

/**
 * Stands in for a tool that only other workers hold. Register it as you would the real one.
 *
 * @example
 * const charge = remoteTool({ name: "charge", description: "Charge the card.", taskQueue: "billing" });
 */
export function remoteTool<const Parameters extends Schema | undefined = undefined>(
  spec: RemoteSpec<Parameters>,
): Tool<ArgsOf<Parameters>, unknown, unknown> {
  checkOptions("remoteTool()", spec, SPEC_RULES, ["name", "description", "taskQueue"]);
  const { taskQueue, ...described } = spec;
  const made = tool<Parameters, Schema, unknown>({
    ...described,
    execute() {
      throw new Error(`${spec.name} runs on the task queue "${taskQueue}", so only an agent's call can reach it.`);
    },
  });
  setTarget(made, { queue: taskQueue });
  return made;
}
