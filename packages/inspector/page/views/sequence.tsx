import { useContext, useMemo } from "preact/hooks";
import type { MessageView, Step } from "../../src/wire.ts";
import type { LiveChat } from "../chat/use-chat.ts";
import { ChatContext, tintOf } from "../parts/context.ts";
import { StepLink } from "../parts/labels.tsx";
import { LongList } from "../parts/long-list.tsx";

type Sent = Step & { said: MessageView };

/** Everyone who spoke or was spoken to. An agent's own tools stand on its outer side, clear of its other arrows. */
function lanesOf(messages: Sent[]): string[] {
  const names = new Set(messages.flatMap(({ said }) => [said.from, said.to]));
  const agents = [...names].filter((name) => !name.endsWith("_tools") || !names.has(name.slice(0, -"_tools".length)));
  const lanes = agents.flatMap((name, at) => (at === 0 ? [`${name}_tools`, name] : [name, `${name}_tools`]));
  return [...new Set([...lanes.filter((name) => names.has(name)), ...names])];
}

/** A label wraps. Past this length, the rest is in the step's panel. */
const MAX_LABEL = 400;

function labelOf({ text, calls, results }: MessageView): string {
  const parts = [
    ...results.map((result) => result.text),
    text,
    ...calls.map(({ name, args }) => `${name}(${args === "{}" ? "" : args})`),
  ];
  const label = parts
    .map((part) => part.slice(0, MAX_LABEL + 1))
    .join(" ")
    .trim();
  return label.length > MAX_LABEL ? `${label.slice(0, MAX_LABEL)}…` : label || "(nothing)";
}

/** The lanes always fit the width. A label is not held to its arrow's length, and names both ends. */
export function Sequence({ chat }: { chat: LiveChat }) {
  const { agents } = useContext(ChatContext);
  const messages = useMemo(() => chat.steps.filter((step): step is Sent => step.said !== undefined), [chat.steps]);
  const lanes = useMemo(() => lanesOf(messages), [messages]);
  const header = (
    <div class="lanes">
      {lanes.map((name) => (
        <div key={name} class="lane">
          <b class="agent" title={name} style={tintOf(agents, name)}>
            {name.split(/(?=_)/).map((part) => [<wbr key={part} />, part])}
          </b>
        </div>
      ))}
    </div>
  );
  return (
    <div class="view sequence" style={{ "--lanes": lanes.length }}>
      <LongList
        label="Sequence diagram"
        items={messages}
        rowHeight={52}
        header={header}
        follows={chat.summary.status === "running"}
      >
        {(step) => <Arrow key={step.id} step={step} lanes={lanes} />}
      </LongList>
    </div>
  );
}

function Arrow({ step: { id, said }, lanes }: { step: Sent; lanes: string[] }) {
  const { agents } = useContext(ChatContext);
  const [from, to] = [lanes.indexOf(said.from), lanes.indexOf(said.to)];
  const hasFailed = Boolean(said.exitCode) || said.results.some(({ isError }) => isError);
  const label = labelOf(said);
  const traits = [from > to && "backward", said.results.length > 0 && "returns"];
  return (
    <StepLink
      step={id}
      class={hasFailed ? "hop failed" : "hop"}
      label={`${said.from} to ${said.to}${hasFailed ? ", failed" : ""}: ${label}`}
      style={{ ...tintOf(agents, said.from), "--left": Math.min(from, to), "--span": Math.abs(from - to) }}
    >
      <span class="label">
        <b class="agent">
          {said.from} → {said.to}
        </b>{" "}
        {hasFailed && <span class="chip failed">failed</span>}{" "}
        <span class={said.text ? undefined : "code"}>{label}</span>
      </span>
      <span class={["arrow", ...traits].filter(Boolean).join(" ")} />
    </StepLink>
  );
}
