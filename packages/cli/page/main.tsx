import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { deleteThread, listThreads, problemOf, readAgent, type ThreadSummary } from "./api.ts";
import { Composer } from "./composer.tsx";
import { Icon } from "./icon.tsx";
import { useThread } from "./thread.ts";
import { ThreadList } from "./thread-list.tsx";
import { Transcript } from "./transcript.tsx";

/** The thread lives in the address, so that a reload and the Back button keep it. Without one, a new one begins. */
function currentThread(): string {
  const id = new URLSearchParams(location.hash.slice(1)).get("thread") || crypto.randomUUID();
  history.replaceState(null, "", `#${new URLSearchParams({ thread: id })}`);
  return id;
}

function App() {
  const [id, setId] = useState(currentThread);
  const [name, setName] = useState("");
  const [threads, setThreads] = useState<ThreadSummary[]>([]);
  const drawer = useRef<HTMLElement>(null);
  const thread = useThread(id);

  useEffect(() => {
    addEventListener("hashchange", () => setId(currentThread()));
    readAgent().then(({ name }) => {
      document.title = name;
      setName(name);
    }, console.error);
  }, []);

  // The open thread reports any failure to reach the server.
  const readThreads = () => listThreads().then(setThreads, () => {});
  useEffect(() => void readThreads(), [id, thread.status]);

  function startThread() {
    location.hash = `thread=${crypto.randomUUID()}`;
    drawer.current?.hidePopover();
  }

  async function remove({ id: doomed, title }: ThreadSummary) {
    if (!confirm(`Delete “${title}” for good?`)) return;
    await deleteThread(doomed).then(readThreads, (error) => alert(problemOf(error)));
    if (doomed === id) startThread();
  }

  return (
    <>
      <nav id="threads" popover="auto" ref={drawer} aria-label="Threads">
        <ThreadList
          threads={threads}
          current={id}
          onOpen={() => drawer.current?.hidePopover()}
          onNew={startThread}
          onDelete={remove}
        />
      </nav>
      <main>
        <header>
          <button type="button" class="quiet menu" popovertarget="threads" aria-label="Threads">
            <Icon name="menu" />
          </button>
          <h1>{name}</h1>
          <a
            class="button quiet"
            href={`/inspector?${new URLSearchParams({ thread: id })}`}
            target="_blank"
            rel="noopener"
          >
            <Icon name="search" />
            Inspect
          </a>
        </header>
        <Transcript key={id} thread={thread} name={name} />
        <Composer key={`composer ${id}`} thread={thread} name={name} />
      </main>
    </>
  );
}

render(<App />, document.body);
