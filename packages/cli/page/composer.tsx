import { convertFileListToFileUIParts, type FileUIPart } from "ai";
import { useEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";
import type { Thread } from "./thread.ts";

/** What fits the server's limit on a request, once it is base64. */
const MAX_MEGABYTES = 20;
const hasKeyboard = matchMedia("(pointer: fine)").matches;

export function Composer({ thread, name }: { thread: Thread; name: string }) {
  // A draft outlasts a reload, and a look at another thread.
  const [text, setText] = useState(() => sessionStorage.getItem(thread.id) ?? "");
  const [files, setFiles] = useState<FileUIPart[]>([]);
  const [problem, setProblem] = useState("");
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const canSend = thread.isLoaded && !thread.isBusy && (text.trim() !== "" || files.length > 0);

  useEffect(() => void (hasKeyboard && box.current?.focus()), []);

  function write(draft: string) {
    setText(draft);
    sessionStorage.setItem(thread.id, draft);
  }

  async function attach(event: Event, list: FileList | null | undefined) {
    if (!list?.length) return;
    event.preventDefault();
    const sizes = [...Array.from(list, ({ size }) => size), ...files.map(({ url }) => 0.75 * url.length)];
    if (sizes.reduce((sum, size) => sum + size) > MAX_MEGABYTES * 2 ** 20)
      return setProblem(`A message can carry up to ${MAX_MEGABYTES} MB of files.`);
    try {
      const added = await convertFileListToFileUIParts(list);
      const typed = added.map((file) => ({ ...file, mediaType: file.mediaType || "application/octet-stream" }));
      setFiles((earlier) => [...earlier, ...typed]);
      setProblem("");
    } catch {
      setProblem("That could not be read as a file.");
    }
  }

  function send(event: Event) {
    event.preventDefault();
    if (!canSend) return;
    void thread.sendMessage(text.trim() ? { text, files } : { files });
    write("");
    setFiles([]);
    setProblem("");
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter" && hasKeyboard && !event.shiftKey && !event.isComposing) send(event);
    if (event.key === "Escape" && thread.isBusy && !event.isComposing) void thread.cancel();
  }

  return (
    <form
      class="composer"
      onSubmit={send}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attach(event, event.dataTransfer?.files)}
    >
      {problem && <p role="alert">{problem}</p>}
      {files.length > 0 && (
        <ul aria-label="Attachments">
          {files.map((file) => (
            <li key={file} class="file">
              <span>{file.filename}</span>
              <button
                type="button"
                class="quiet"
                aria-label={`Remove ${file.filename}`}
                onClick={() => setFiles(files.filter((other) => other !== file))}
              >
                <Icon name="close" />
              </button>
            </li>
          ))}
        </ul>
      )}
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={async (event) => {
          const input = event.currentTarget;
          await attach(event, input.files);
          input.value = "";
        }}
      />
      <button type="button" class="quiet" aria-label="Attach files" onClick={() => picker.current?.click()}>
        <Icon name="attach" />
      </button>
      <textarea
        ref={box}
        rows={1}
        aria-label="Your message"
        placeholder={`Message ${name}`}
        value={text}
        onInput={(event) => write(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onPaste={(event) => event.clipboardData?.getData("text/plain") || attach(event, event.clipboardData?.files)}
      />
      {thread.isBusy ? (
        <button
          key="stop"
          type="button"
          class="primary"
          aria-label="Stop"
          title="Stop (Esc)"
          onClick={() => thread.cancel()}
        >
          <Icon name="stop" />
        </button>
      ) : (
        <button key="send" type="submit" class="primary" aria-label="Send" title="Send (Enter)" disabled={!canSend}>
          <Icon name="send" />
        </button>
      )}
    </form>
  );
}
