import { useRef, useState } from "preact/hooks";
import type { Step, Update } from "../../src/wire.ts";
import { get, usePolling } from "../api.ts";
import { byPosition } from "./positions.ts";

const POLL_MS = 400;

/** A chat with all its steps, in the order of their positions. */
export type LiveChat = Required<Update>;

/** Only the steps from where the first new one belongs need sorting, and that is nearly always the end. */
function merge(known: Step[], fresh: Step[]): Step[] {
  const [first] = fresh.sort(byPosition);
  if (!first) return known;
  const kept = known.findLastIndex((step) => byPosition(step, first) < 0) + 1;
  return known.slice(0, kept).concat(kept === known.length ? fresh : known.slice(kept).concat(fresh).sort(byPosition));
}

/** Follows a chat, asking each time only for the steps written since. */
export function useChat(id: string): { chat?: LiveChat; problem?: string } {
  const [chat, setChat] = useState<LiveChat>();
  const latest = useRef<{ chat?: LiveChat; state?: string }>({}).current;
  const work = () => get<Update>("chat", { chat: id, cursor: latest.chat?.cursor ?? "" });
  function onResult({ steps, opening, ...rest }: Update) {
    const state = JSON.stringify(rest);
    if (state === latest.state) return;
    const known = opening ? { opening, steps: [] } : (latest.chat as LiveChat);
    latest.chat = { ...rest, opening: known.opening, steps: merge(known.steps, steps) };
    latest.state = state;
    setChat(latest.chat);
  }
  const problem = usePolling({ work, onResult }, POLL_MS);
  return { chat, problem };
}
