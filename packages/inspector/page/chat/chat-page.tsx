import { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { agentsOf, ChatContext } from "../parts/context.ts";
import { Problem } from "../parts/labels.tsx";
import { Questions } from "../questions/questions.tsx";
import { hrefWith, type Route } from "../route.ts";
import { StepPanel } from "../step/step-panel.tsx";
import { Compare } from "../views/compare.tsx";
import { Conversation } from "../views/conversation.tsx";
import { Sequence } from "../views/sequence.tsx";
import { Timeline } from "../views/timeline.tsx";
import { BackLink, Heading } from "./heading.tsx";
import { useChat } from "./use-chat.ts";

const VIEWS = { Conversation, Sequence, Timeline, Compare };

export function ChatPage(route: Route & { chat: string }) {
  const { chat: id, view, step, of: stepChat = id } = route;
  const { chat, problem } = useChat(id);
  const [crash] = useErrorBoundary();
  const agents = useMemo(() => agentsOf(chat?.steps ?? []), [chat?.steps]);
  const main = useRef<HTMLElement>(null);
  // Opening a chat takes the keyboard there, as opening a page would.
  useLayoutEffect(() => main.current?.focus(), []);
  useEffect(() => {
    document.title = `${chat?.summary.title || id} · conversable`;
  }, [chat?.summary.title]);

  const views = Object.entries(VIEWS).filter(([name]) => name !== "Compare" || chat?.summary.forkOf);
  const [current, View] = views.find(([name]) => name.toLowerCase() === view) ?? ["Conversation", Conversation];
  const fault = crash ? `This chat cannot be drawn: ${crash.message}` : problem;
  const isReady = chat && !crash;
  return (
    <ChatContext.Provider value={{ id, agents, step: stepChat === id ? step : undefined }}>
      <main class={isReady ? undefined : "blank"} tabIndex={-1} ref={main}>
        {isReady ? (
          <>
            <header>
              <Heading chat={chat} />
              <div class="tabs">
                {views.map(([name]) => (
                  <a
                    key={name}
                    href={hrefWith({ view: name.toLowerCase(), find: undefined })}
                    aria-current={name === current || undefined}
                  >
                    {name}
                  </a>
                ))}
              </div>
            </header>
            <Problem text={problem} />
            <View chat={chat} route={route} />
            <Questions chat={chat} />
          </>
        ) : (
          <>
            {fault ? <Problem text={fault} /> : <p>Loading…</p>}
            <BackLink />
          </>
        )}
      </main>
      {isReady && step !== undefined && (
        <ChatContext.Provider value={{ id: stepChat, agents, step, isOriginal: stepChat !== id }}>
          <StepPanel key={`${stepChat} ${step}`} chat={stepChat} step={step} />
        </ChatContext.Provider>
      )}
    </ChatContext.Provider>
  );
}
