import { type FileUIPart, isToolUIPart } from "ai";
import { Fragment } from "preact";
import type { Message } from "./api.ts";
import { Markdown } from "./markdown.tsx";
import { type OnAnswer, ToolCall } from "./tool-call.tsx";

type Part = Message["parts"][number];

export function UserMessage({ message }: { message: Message }) {
  return (
    <article class="user" aria-label="You">
      {message.parts.map((part, at) => {
        if (part.type === "file") return <Attachment key={at} file={part} />;
        return part.type === "text" && part.text && <p key={at}>{part.text}</p>;
      })}
    </article>
  );
}

/** A turn's reply, which in a group has many speakers. Each is named where it takes over. */
export function Reply({ message, isLive, onAnswer }: { message: Message; isLive: boolean; onAnswer?: OnAnswer }) {
  let speaker: string | undefined;
  return (
    <article class="reply" aria-label="Reply">
      {message.parts.map((part, at) => {
        const before = speaker;
        speaker = speakerOf(part) ?? speaker;
        return (
          <Fragment key={at}>
            {speaker && speaker !== before && <Speaker name={speaker} />}
            {isToolUIPart(part) ? <ToolCall call={part} isLive={isLive} onAnswer={onAnswer} /> : <Said part={part} />}
          </Fragment>
        );
      })}
    </article>
  );
}

function speakerOf(part: Part): string | undefined {
  const metadata = isToolUIPart(part) ? part.callProviderMetadata : "providerMetadata" in part && part.providerMetadata;
  return (metadata || undefined)?.conversable?.agent as string | undefined;
}

function Speaker({ name }: { name: string }) {
  const hue = [...name].reduce((sum, letter) => (31 * sum + (letter.codePointAt(0) ?? 0)) % 360, 0);
  return (
    <h2 class="speaker" style={{ "--hue": hue }}>
      {name}
    </h2>
  );
}

function Said({ part }: { part: Part }) {
  switch (part.type) {
    case "text":
      return <Markdown text={part.text} />;
    case "file":
      return <Attachment file={part} />;
    case "reasoning":
      return <Aside title="Reasoning" text={part.text} />;
    case "data-inner":
      return <Aside title={`${part.data.from} → ${part.data.to}`} text={part.data.text} />;
    case "source-url":
      return /^https?:/.test(part.url) ? (
        <a class="file" href={part.url} target="_blank" rel="noopener noreferrer">
          <span>{part.title ?? part.url}</span>
        </a>
      ) : null;
    default:
      return null;
  }
}

function Aside({ title, text }: { title: string; text: string }) {
  return (
    <details class="aside">
      <summary>
        {title}
        <span>{text.slice(0, 200)}</span>
      </summary>
      <Markdown text={text} />
    </details>
  );
}

/** Only a file that came with the message is shown or offered. */
function Attachment({ file: { url, mediaType, filename = mediaType } }: { file: FileUIPart }) {
  const isInline = url.startsWith("data:");
  if (isInline && mediaType.startsWith("image/")) return <img src={url} alt={filename} />;
  return (
    <a class="file" href={isInline ? url : undefined} download={filename}>
      <span>{filename}</span>
    </a>
  );
}
