import { useMemo, useState } from "preact/hooks";
import type { Step } from "../../src/wire.ts";
import { type Bar, type Branch, layOut } from "../chat/bars.ts";
import { parentOf, positionsAround } from "../chat/positions.ts";
import type { LiveChat } from "../chat/use-chat.ts";
import { count, duration, modelName } from "../format.ts";
import { StepLink } from "../parts/labels.tsx";
import { LongList } from "../parts/long-list.tsx";

const TICKS = [0, 0.25, 0.5, 0.75, 1];

const classOf = ({ isError, kind }: Step): string => `bar ${isError ? "failed" : kind === "model" ? "model" : "tool"}`;

const placeOf = ({ start, end }: Bar, length: number) => ({
  left: `${(100 * start) / length}%`,
  width: `${(100 * (end - start)) / length}%`,
});

export function Timeline({ chat }: { chat: LiveChat }) {
  const { bars, lines, length } = useMemo(() => layOut(chat.steps), [chat.steps]);
  const [open, setOpen] = useState<string[]>([]);
  const shown = useMemo(() => lines.filter(({ within }) => within.every(({ id }) => open.includes(id))), [lines, open]);
  const toggle = ({ id }: Branch) => setOpen(open.includes(id) ? open.filter((each) => each !== id) : [...open, id]);
  return (
    <div class="view timeline">
      <LongList
        label="Timeline"
        items={shown}
        rowHeight={28}
        header={<Axis bars={bars} length={length} />}
        follows={chat.summary.status === "running"}
      >
        {({ bar, branch, within }) => (
          <div key={bar ? bar.step.id : `branch ${branch.id}`} style={{ "--depth": within.length }}>
            {bar && <StepLine bar={bar} length={length} />}
            {branch && (
              <BranchLine
                branch={branch}
                length={length}
                isOpen={open.includes(branch.id)}
                onToggle={() => toggle(branch)}
              />
            )}
          </div>
        )}
      </LongList>
    </div>
  );
}

function Axis({ bars, length }: { bars: Bar[]; length: number }) {
  function total(isModel: boolean, noun: string): string {
    const own = bars.filter(({ step }) => (step.kind === "model") === isModel);
    // The time of a script, or of a tool that runs agents, includes that of the calls under it.
    const ids = new Set(own.map(({ step }) => step.id));
    const outermost = own.filter(({ step }) => !positionsAround(parentOf(step.id)).some((id) => ids.has(id)));
    return `${duration(outermost.reduce((sum, { step }) => sum + step.ms, 0))} in ${count(own.length, noun)}`;
  }
  return (
    <div class="axis">
      <p>
        <span class="key model">Models: {total(true, "request")}</span>
        <span class="key tool">Tools: {total(false, "run")}</span>
        <span class="faint">Idle gaps of over a second are left out.</span>
      </p>
      <div class="ticks faint">
        {TICKS.map((share) => (
          <span key={share} class="tick">
            {duration(share * length)}
          </span>
        ))}
      </div>
    </div>
  );
}

function StepLine({ bar, length }: { bar: Bar; length: number }) {
  const { id, agent, name, isError, ms } = bar.step;
  return (
    <StepLink step={id} class="span">
      <span class="name">
        <span class="cut">
          {agent} <span class="faint">{modelName(name)}</span>
        </span>
        {isError && <span class="chip failed">failed</span>}
      </span>
      <span class="track">
        <span class={classOf(bar.step)} style={placeOf(bar, length)} />
      </span>
      <span class="faint">{duration(ms)}</span>
    </StepLink>
  );
}

type BranchProps = { branch: Branch; length: number; isOpen: boolean; onToggle(): void };

/** A whole branch in one lane, so that those which overlap stand next to each other. */
function BranchLine({ branch: { agent, task, bars, start, end }, length, isOpen, onToggle }: BranchProps) {
  return (
    <div class="span branch">
      <span class="name">
        <button type="button" class="fold" aria-expanded={isOpen} title={task} onClick={onToggle}>
          <span class="cut">
            <b>{agent}</b> <span class="faint">{task}</span>
          </span>
        </button>
        {bars.some(({ step }) => step.isError) && <span class="chip failed">failed</span>}
      </span>
      <span class="track">
        {bars.map((bar) => {
          const { id, agent, name, ms, isError } = bar.step;
          const label = `${agent} ${modelName(name)}, ${duration(ms)}${isError ? ", failed" : ""}`;
          return (
            <StepLink
              key={id}
              step={id}
              class={classOf(bar.step)}
              style={placeOf(bar, length)}
              label={label}
              title={label}
            />
          );
        })}
      </span>
      <span class="faint">{duration(end - start)}</span>
    </div>
  );
}
