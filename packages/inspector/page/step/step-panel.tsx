import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Detail } from "../../src/wire.ts";
import { useGet } from "../api.ts";
import { duration, spending, time } from "../format.ts";
import { Problem } from "../parts/labels.tsx";
import { Previews } from "../parts/previews.tsx";
import { Text } from "../parts/text.tsx";
import { hrefWith } from "../route.ts";
import { Fork } from "./fork.tsx";
import { Request } from "./request.tsx";

const MESSAGES_AT_A_TIME = 50;

const closed = (): string => hrefWith({ step: undefined, of: undefined });

export function StepPanel({ chat, step }: { chat: string; step: string }) {
  const [limit, setLimit] = useState(MESSAGES_AT_A_TIME);
  const { data: detail, problem } = useGet<Detail>("step", { chat, step, limit });
  const panel = useRef<HTMLElement>(null);

  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const element = panel.current as HTMLElement;
    function onKey({ key, target, isComposing }: KeyboardEvent) {
      if (key !== "Escape" || isComposing) return;
      // In an edit, Escape only leaves the field.
      if ((target as Element).closest("[data-edited]")) element.focus({ preventScroll: true });
      else location.assign(closed());
    }
    element.focus();
    addEventListener("keydown", onKey);
    return () => {
      removeEventListener("keydown", onKey);
      if (element.contains(document.activeElement) || document.activeElement === document.body) opener?.focus();
    };
  }, []);

  return (
    <aside aria-label={`Step ${step}`} tabIndex={-1} ref={panel}>
      <header class="line">
        <h2 class="cut">Step {step}</h2>
        <a class="chip" href={closed()}>
          Close
        </a>
      </header>
      <Problem text={problem} />
      {detail && (
        <>
          <Facts {...detail} />
          {detail.shown && <Request shown={detail.shown} onMore={() => setLimit(limit * 4)} />}
          <h3>Outcome</h3>
          <div class="box">
            <Text text={detail.outcome} form="code" />
            <Previews previews={(detail.step.result ?? detail.step.said)?.previews ?? []} />
          </div>
          <Fork chat={chat} {...detail} />
        </>
      )}
    </aside>
  );
}

function Facts({ step: { kind, agent, name, at, ms, usage }, input, editedInput, by, state }: Detail) {
  const facts = {
    Kind: kind,
    Agent: agent,
    [kind === "model" ? "Model" : "Tool"]: name,
    Time: `${time(at)}, for ${duration(ms)}`,
    Usage: usage && `${spending(usage)} (${usage.inputTokens} in, ${usage.outputTokens} out)`,
    Arguments: input && <Text text={input} form="code" />,
    "Edited to": editedInput && <Text text={editedInput} form="code" />,
    "Decided by": by,
    "State after": state && <Text text={state} form="code" />,
  };
  return (
    <dl>
      {Object.entries(facts).map(
        ([term, value]) =>
          value && (
            <div key={term}>
              <dt>{term}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
