import { render } from "preact";
import { useEffect } from "preact/hooks";
import { ChatPage } from "./chat/chat-page.tsx";
import { ChatList } from "./list/chat-list.tsx";
import { useRoute } from "./route.ts";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/list.css";
import "./styles/questions.css";
import "./styles/step.css";
import "./styles/conversation.css";
import "./styles/content.css";
import "./styles/compare.css";
import "./styles/sequence.css";
import "./styles/timeline.css";

function onKey(event: KeyboardEvent): void {
  if (event.key !== "/" || (event.target as Element).matches("input, textarea")) return;
  event.preventDefault();
  document.querySelector<HTMLElement>("#search")?.focus();
}

function App() {
  const route = useRoute();
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <>
      <ChatList current={route.chat} />
      {route.chat === undefined ? (
        <main class="blank unpicked">
          <p>Pick a chat to see inside it.</p>
        </main>
      ) : (
        <ChatPage key={route.chat} {...route} chat={route.chat} />
      )}
    </>
  );
}

render(<App />, document.body);
