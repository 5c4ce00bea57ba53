import { useContext } from "preact/hooks";
import type { Call, MessageView, Result, Step } from "../../src/wire.ts";
import type { ToolUse } from "../chat/rows.ts";
import { duration, modelName, spending } from "../format.ts";
import { ChatContext, tintOf } from "./context.ts";
import { StepLink } from "./labels.tsx";
import { Previews } from "./previews.tsx";
import { Marked, Text } from "./text.tsx";

type Props = {
  said: MessageView;
  toolUses: ToolUse[];
  step?: Step;
  model?: Step;
  isError?: boolean;
  isHistory?: boolean;
};

export function Message({ said, toolUses, step, model, isError, isHistory }: Props) {
  const { from, to, text, previews } = said;
  return (
    <article class="message" data-error={isError || undefined} style={tintOf(useContext(ChatContext).agents, from)}>
      <span class="avatar" aria-hidden="true">
        {[...from][0]?.toUpperCase()}
      </span>
      <header>
        <b class="agent">{from}</b>
        <span class="faint cut">to {to}</span>
        {isError && <span class="chip failed">failed</span>}
        {isHistory && <span class="chip">history</span>}
        {(step?.isEdited || model?.isEdited) && <span class="chip edited">edited</span>}
        {model && <ModelLink step={model} />}
        {step && (
          <StepLink step={step.id} label={`Step ${step.id}`}>
            #{step.id}
          </StepLink>
        )}
      </header>
      <div class="body">
        {text && <Text text={text} form={said.exitCode === undefined ? "markdown" : "code"} />}
        {!text && toolUses.length + previews.length === 0 && <i class="faint">Nothing</i>}
        <Previews previews={previews} />
        {toolUses.map((toolUse, at) => (
          <CallAndResult key={at} toolUse={toolUse} awaitsResult={step !== undefined} />
        ))}
      </div>
    </article>
  );
}

export const CallAndResult = ({ toolUse, awaitsResult }: { toolUse: ToolUse; awaitsResult: boolean }) => (
  <div class="exchange" data-error={toolUse.result?.isError || undefined}>
    {toolUse.call && <CallHalf call={toolUse.call} />}
    {toolUse.result && <ResultHalf {...toolUse} result={toolUse.result} />}
    {!toolUse.result && awaitsResult && <i class="result faint">No result</i>}
  </div>
);

export const ModelLink = ({ step }: { step: Step }) => (
  <StepLink step={step.id} class="chip model cut">
    {[modelName(step.name), duration(step.ms), ...(step.usage ? [spending(step.usage)] : [])].join(" · ")}
  </StepLink>
);

export const CallHalf = ({ call }: { call: Call }) => (
  <div class="call">
    <b class="code">
      <Marked text={call.name} />
    </b>
    {call.args !== "{}" && <Text text={call.args} form="code" />}
  </div>
);

function ResultHalf({ call, result, run, by, isAgent }: ToolUse & { result: Result }) {
  return (
    <div class="result">
      <div class="line">
        <span class="caption cut">
          {result.isUnknown ? "Outcome unknown" : result.isError ? "Error" : "Result"}
          {!call && ` from ${result.name}`}
          {by && ` from ${by}`}
        </span>
        {run?.setsState && <span class="chip">changed the state</span>}
        {run?.isEdited && <span class="chip edited">edited</span>}
        {run && (
          <StepLink step={run.id} label={`Step ${run.id}, the run of ${result.name}`}>
            {!isAgent && `${duration(run.ms)} · `}#{run.id}
          </StepLink>
        )}
      </div>
      <Text text={result.text} form="code" />
      <Previews previews={result.previews} />
    </div>
  );
}
