import type { EvalProgress } from "../../../evals/src/index.ts";
import { line, spendingOf } from "../output.ts";

const CLEAR_LINE = "\r\x1b[2K";

/** On standard error: one line that is rewritten on a terminal, and elsewhere a line for each chat that was rerun. */
export function showProgress(): { update(progress: EvalProgress): void; clear(): void } {
  const { stderr } = process;
  let regressed = 0;
  return {
    update({ done, total, chat, spent }) {
      if (chat.status === "regressed") regressed++;
      if (stderr.isTTY) stderr.write(`${CLEAR_LINE}[${done}/${total}] ${regressed} regressed, ${spendingOf(spent)}`);
      else if (chat.status !== "skipped")
        stderr.write(`[${done}/${total}] ${line(chat.chatId)}: ${chat.status} (so far ${spendingOf(spent)})\n`);
    },
    clear() {
      if (stderr.isTTY) stderr.write(CLEAR_LINE);
    },
  };
}
