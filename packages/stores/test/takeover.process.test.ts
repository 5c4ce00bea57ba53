// A writer is held up just before each of its file operations in turn, while another takes its chat over.
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileStore, type JournalWriter } from "conversable";
import { afterEach, expect, test, vi } from "vitest";
import { scratchFolder } from "../../core/test/process.ts";

const disk = vi.hoisted(() => ({ before: undefined }));

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  const delayed =
    (work) =>
    async (...args) => {
      await disk.before?.();
      return work(...args);
    };
  const open = async (...args) => {
    const handle = await real.open(...args);
    for (const name of ["appendFile", "truncate", "datasync"]) handle[name] = delayed(handle[name].bind(handle));
    return handle;
  };
  const names = ["copyFile", "readFile", "rename", "rm", "rmdir", "writeFile"];
  return { ...real, ...Object.fromEntries(names.map((name) => [name, delayed(real[name])])), open: delayed(open) };
});

afterEach(() => {
  disk.before = undefined;
  vi.restoreAllMocks();
});

const note = (value) => ({ type: "note", value });
const line = (value) => `${JSON.stringify(note(value))}\n`;

/** As the first release leaves it, with a plain file for a claim. */
function leaveClaim(folder) {
  mkdirSync(join(folder, "a.jsonl.lock"));
  writeFileSync(join(folder, "a.jsonl.lock", "0123456789ab.1.left"), "");
}

/** Each look at the clock finds six seconds gone, so a silent claim lapses at once. */
function hurryClock() {
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => (now += 6000));
}

/** Whether a run of this process has a claim. One that stalls any earlier just takes its turn later. */
function holdsClaim(folder) {
  const lock = join(folder, "a.jsonl.lock");
  return existsSync(lock) && readdirSync(lock).some((name) => name.includes(`.${process.pid}.`));
}

const JOURNALS = {
  "a new chat": () => {},
  "a stored chat": (folder) => writeFileSync(join(folder, "a.jsonl"), line("old")),
  "a torn line": (folder) => writeFileSync(join(folder, "a.jsonl"), `${line("old")}{"type":"no`),
  "a missing line break": (folder) => writeFileSync(join(folder, "a.jsonl"), line("old").trim()),
  "a takeover of its own": (folder) => {
    writeFileSync(join(folder, "a.jsonl"), line("old"));
    leaveClaim(folder);
  },
};

async function write(store, confirmed, options) {
  const writer = await store.open("a", options);
  try {
    for (const value of ["stale 1", "stale 2"]) {
      await writer.append(note(value), { sync: true });
      confirmed.push(note(value));
    }
  } finally {
    await writer.close();
  }
}

const ACTS = {
  writes: write,
  "writes after reading only the end": (store, confirmed) => write(store, confirmed, { last: 1 }),
  deletes: (store) => store.delete("a"),
};
const CASES = Object.keys(JOURNALS).flatMap((journal) => Object.keys(ACTS).map((act) => [act, journal]));

test.each(CASES)(
  "a run that %s and stalls anywhere, given %s, changes nothing after a takeover",
  async (act, journal) => {
    // A second copy of the module does not know this one's claims, as another process would not.
    vi.resetModules();
    const rival = (await import("../src/file/store.ts")).fileStore;
    hurryClock();
    let refusals = 0;
    for (let stall = 0; ; stall++) {
      const folder = scratchFolder();
      JOURNALS[journal](folder);
      let left = stall;
      let next: JournalWriter | undefined;
      disk.before = async () => {
        if (!holdsClaim(folder) || left-- > 0) return;
        disk.before = undefined;
        next = await rival(folder).open("a");
        await next.append(note("new"), { sync: false });
        await next.close();
      };
      const confirmed = [];
      const outcome = await ACTS[act](fileStore(folder), confirmed).catch((error) => error);
      disk.before = undefined;
      if (!next) break;
      if (outcome instanceof Error) {
        expect(outcome).toMatchObject({ code: "busy" });
        refusals++;
      }
      expect(await fileStore(folder).read("a")).toEqual([...next.entries, note("new")]);
      expect(next.entries).toEqual(expect.arrayContaining(confirmed));
    }
    expect(refusals).toBeGreaterThan(0);
  },
);

test("a takeover that cannot copy the journal leaves that duty to the next", async () => {
  const folder = scratchFolder();
  JOURNALS["a takeover of its own"](folder);
  const stale = openSync(join(folder, "a.jsonl"), "a");
  hurryClock();
  disk.before = () => {
    if (!holdsClaim(folder)) return;
    disk.before = undefined;
    throw new Error("No space left");
  };
  await expect(fileStore(folder).open("a")).rejects.toThrow(/Could not write the journal.*No space left/);
  await (await fileStore(folder).open("a")).close();
  writeFileSync(stale, line("stale"));
  closeSync(stale);
  expect([await fileStore(folder).read("a"), readdirSync(folder)]).toEqual([[note("old")], ["a.jsonl"]]);
});
