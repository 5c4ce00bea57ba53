import assert from "node:assert/strict";
import type { JournalEntry, Store } from "#core";

const note = (value: unknown): JournalEntry => ({ type: "note", value });

async function write(store: Store, chatId: string, ...entries: JournalEntry[]): Promise<void> {
  const writer = await store.open(chatId);
  for (const [at, entry] of entries.entries()) await writer.append(entry, { sync: at % 2 === 1 });
  await writer.close();
}

const CHECKS: Record<string, (store: Store) => Promise<void>> = {
  async "a chat with no entries does not exist"(store) {
    await write(store, "a");
    assert.deepEqual([await store.read("a"), await store.list(), await store.delete("a")], [[], [], false]);
  },
  async "entries come back in order, across claims"(store) {
    await write(store, "a", note(1), note(2));
    await write(store, "a", note(3));
    const writer = await store.open("a");
    await writer.close();
    assert.deepEqual(writer.entries, [note(1), note(2), note(3)]);
  },
  async "a reader can skip the entries that it has"(store) {
    await write(store, "a", note(1), note(2), note(3));
    assert.deepEqual([await store.read("a", 1), await store.read("a", 3)], [[note(2), note(3)], []]);
  },
  async "a writer that asks for the latest entries gets at least those, and appends after them"(store) {
    const stored: JournalEntry[] = [];
    for (const last of [3, 3, 3, 1, 0, 10, 100]) {
      const writer = await store.open("a", { last });
      try {
        const count = Math.max(writer.entries.length, Math.min(last, stored.length));
        assert.deepEqual(writer.entries, stored.slice(Math.max(0, stored.length - count)));
        for (const entry of [note(stored.length), note(stored.length + 1)]) {
          await writer.append(entry, { sync: false });
          stored.push(entry);
        }
      } finally {
        await writer.close();
      }
      assert.deepEqual(await store.read("a"), stored);
    }
  },
  async "any JSON comes back the same, with its keys in order"(store) {
    const entry = note({
      z: "line\nbreak \u0000 \u2028 \ud800 곱 😀",
      a: [null, 1.5, 1e21, true],
      big: "x".repeat(2 ** 20),
    });
    await write(store, "a", entry);
    assert.equal(JSON.stringify(await store.read("a")), JSON.stringify([entry]));
  },
  async "changing an object does not change what is stored"(store) {
    const value = [1];
    await write(store, "a", note(value));
    value.push(2);
    ((await store.read("a"))[0] as JournalEntry & { value: number[] }).value.push(3);
    assert.deepEqual(await store.read("a"), [note([1])]);
  },
  async "chats are kept apart, whatever their ids"(store) {
    const ids = ["a", "A", "a/b", "a%2fb", "../a", ".", "con", "a b", "곱"];
    for (const id of ids) await write(store, id, note(id));
    assert.deepEqual((await store.list()).toSorted(), ids.toSorted());
    for (const id of ids) assert.deepEqual(await store.read(id), [note(id)]);
  },
  async "a held chat can be read, but not opened or deleted"(store) {
    const writer = await store.open("a");
    try {
      await writer.append(note(1), { sync: false });
      assert.deepEqual(await store.read("a"), [note(1)]);
      await assert.rejects(store.open("a"), { code: "busy" });
      await assert.rejects(store.delete("a"), { code: "busy" });
    } finally {
      await writer.close();
    }
  },
  async "of many simultaneous claims, exactly one wins"(store) {
    const claims = await Promise.allSettled(Array.from({ length: 8 }, () => store.open("a")));
    const winners = claims.flatMap((claim) => (claim.status === "fulfilled" ? [claim.value] : []));
    await Promise.all(winners.map((writer) => writer.close()));
    assert.equal(winners.length, 1);
  },
  async "a closed writer can neither append nor release the next one's claim"(store) {
    const stale = await store.open("a");
    await stale.close();
    const next = await store.open("a");
    try {
      await assert.rejects(stale.append(note(1), { sync: true }));
      await stale.close();
      await assert.rejects(store.open("a"), { code: "busy" });
      assert.deepEqual(await store.read("a"), []);
    } finally {
      await next.close();
    }
  },
  async "deleting a chat removes it and no other"(store) {
    await write(store, "a", note(1));
    await write(store, "b", note(2));
    assert.deepEqual([await store.delete("a"), await store.read("a"), await store.list()], [true, [], ["b"]]);
  },
};

/**
 * What every store must do, as tests for any runner. `create` must give an empty store each time.
 *
 * @example
 * for (const { run } of storeContract(() => memoryStore())) await run();
 */
export function storeContract(create: () => Store | Promise<Store>): { name: string; run: () => Promise<void> }[] {
  return Object.entries(CHECKS).map(([name, check]) => ({ name, run: async () => check(await create()) }));
}
