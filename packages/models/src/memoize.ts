import { sharedLength } from "#core";

/** Computes once for each object, which must not change. Every request repeats the messages of the one before. */
export function memoize<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      value = compute(key);
      known.set(key, value);
    }
    return value;
  };
}

/** Maps a list, and computes only what differs from the last list that began alike. It is the quicker for long ones. */
export function memoizeEach<Item extends object, Value>(
  compute: (item: Item) => Value,
): (items: readonly Item[]) => Value[] {
  const latest = new WeakMap<Item, { items: readonly Item[]; values: Value[] }>();
  return (items) => {
    if (!items[0]) return [];
    const last = latest.get(items[0]) ?? { items: [], values: [] };
    const values = last.values.slice(0, sharedLength(last.items, items));
    for (let at = values.length; at < items.length; at++) values.push(compute(items[at] as Item));
    latest.set(items[0], { items, values });
    return values;
  };
}
