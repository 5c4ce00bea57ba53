import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport, type UIMessage } from "ai";
import type { ReplyMetadata } from "conversable/server";
import { type SyntheticEvent, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

type Message = UIMessage<ReplyMetadata>;

/** Every visitor may use the same id, because a thread belongs to its user. */
const THREAD = "support";

const transport = new DefaultChatTransport<Message>({
  // The server has the history, so only the new message is sent.
  prepareSendMessagesRequest: ({ messages, id, trigger, messageId }) => ({
    body: { id, trigger, messageId, message: messages.at(-1) },
  }),
  // Asks for the latest reply even if it ended while this page was away.
  prepareReconnectToStreamRequest: ({ id }) => ({ api: `/api/chat/${id}/stream?replay` }),
});

function Support({ history }: { history: Message[] }) {
  const chat = useChat<Message>({ id: THREAD, messages: history, transport, throttle: 30 });
  const { messages, status, error, resumeStream } = chat;
  const [text, setText] = useState("");
  const last = messages.at(-1);
  const reply = last?.metadata?.status;
  const isConnected = status === "submitted" || status === "streaming";
  const isWriting = isConnected && reply !== "waiting";
  const isUnsent = last?.role === "user" && !isConnected;
  const isOpen = reply === "running" || reply === "waiting";

  // Follows a reply that is not over: after a reload, after a lost connection, and while staff decide.
  useEffect(() => {
    if (!isOpen || isConnected) return;
    const timer = setTimeout(resumeStream, error ? 1000 : 0);
    return () => clearTimeout(timer);
  }, [isOpen, isConnected, error, resumeStream]);

  useEffect(() => {
    if (last) scrollTo(0, document.body.scrollHeight);
  }, [last]);

  function send(event: SyntheticEvent) {
    event.preventDefault();
    if (isWriting || !text.trim()) return;
    setText("");
    // A new message withdraws a refund that waits, so stop following that one.
    void chat.stop().then(() => chat.sendMessage({ text }));
  }

  return (
    <>
      <div role="log" aria-busy={isWriting}>
        {messages.map((message, at) => (
          <Bubbles key={message.id} message={message} next={messages[at + 1]} />
        ))}
      </div>
      {error && (isUnsent || isOpen) && (
        <p role="alert">
          {isUnsent ? "Your message was not sent. " : ""}
          {error instanceof TypeError ? "We cannot reach the shop." : error.message}
        </p>
      )}
      {(isUnsent || (reply === "failed" && !isConnected)) && (
        <button type="button" onClick={() => chat.regenerate()}>
          Try again
        </button>
      )}
      <form onSubmit={send}>
        <input aria-label="Your message" value={text} onChange={(event) => setText(event.target.value)} />
        {isWriting ? (
          // `chat.stop` would only close the connection, and the reply would go on.
          <button
            key="stop"
            type="button"
            onClick={() => fetch(`/api/chat/${THREAD}/stop`, { method: "POST" }).catch(chat.stop)}
          >
            Stop
          </button>
        ) : (
          <button type="submit">Send</button>
        )}
      </form>
    </>
  );
}

function Bubbles({ message: { role, parts, metadata }, next }: { message: Message; next?: Message }) {
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
  const isOvertaken = next !== undefined && metadata?.status === "waiting";
  const notice = role === "user" && next?.role === "user" ? "Not sent." : isOvertaken ? "Withdrawn." : metadata?.notice;
  return (
    <>
      {text && <p className={role}>{text}</p>}
      {notice && <p className="notice">{notice}</p>}
    </>
  );
}

const root = createRoot(document.querySelector("main") as HTMLElement);
const response = await fetch(`/api/chat/${THREAD}/messages`).catch(() => undefined);
root.render(
  response?.ok ? (
    <Support history={await response.json()} />
  ) : (
    <p role="alert">The chat cannot be loaded. Allow cookies, and reload.</p>
  ),
);
