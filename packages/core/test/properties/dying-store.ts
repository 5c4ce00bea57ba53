/** A store that takes `count` more entries, as if the process had died there. */
export function dyingAfter(count, store) {
  const open = async (id) => {
    const writer = await store.open(id);
    return {
      ...writer,
      append: (...args) => (count-- > 0 ? writer.append(...args) : Promise.reject(new Error("Dead."))),
    };
  };
  return { ...store, open };
}
