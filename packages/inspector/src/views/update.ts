import { printable } from "#core";
import { isThread, plansOf } from "../reading/contents.ts";
import type { OpenChat } from "../reading/open-chat.ts";
import { unansweredTurnsOf } from "../reading/status.ts";
import { givenHistoriesOf } from "../reading/transcript.ts";
import { runsInProgress, unknownOutcomesOf } from "../reading/unknown-outcomes.ts";
import { describeState } from "../values.ts";
import type { Copy, RunView, Update } from "../wire.ts";
import { Previewer } from "./previews.ts";
import { messageViewOf, questionViewOf, stepOf } from "./steps.ts";

const runViewOf = ({ id, agent, name }: RunView): RunView => ({ id, agent: printable(agent), name: printable(name) });

/** How a chat stands, with the steps that were written after `cursor`. */
export function updateOf({ stored, summary, written }: OpenChat, cursor: string, copies: Copy[]): Update {
  // The run's id tells a chat from another that has since been stored under its name.
  const [runId, count] = cursor.split("/");
  const isKnown = runId === stored.header.runId && Number(count) <= written.length;
  const opening = () => ({
    isSequence: isThread(stored) || !plansOf(stored).has(""),
    histories: givenHistoriesOf(stored).map((history) =>
      history.map(({ id, message }) => messageViewOf(message, new Previewer(id))),
    ),
  });
  const isRunning = summary.status === "running";
  return {
    summary,
    cursor: `${stored.header.runId}/${written.length}`,
    opening: isKnown ? undefined : opening(),
    steps: written.slice(isKnown ? Number(count) : 0).map((step) => stepOf(step)),
    pending: stored.pending.map((question) => questionViewOf(question, stored.steps)),
    running: runsInProgress(stored, { isRunning }).map(runViewOf),
    unanswered: unansweredTurnsOf(stored),
    state: describeState(stored.state) ?? null,
    unknownOutcomes: unknownOutcomesOf(stored, { isRunning }).map(runViewOf),
    copies,
  };
}
