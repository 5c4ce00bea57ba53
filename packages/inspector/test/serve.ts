import { onTestFinished } from "vitest";
import { openReader } from "../../cli/src/store.ts";
import { startInspector } from "../src/index.ts";
import { newStore } from "./chats.ts";

/** The inspector's server, in this process, on a new store. */
export async function serve() {
  const { folder, ...rest } = newStore();
  const { url, close } = await startInspector(await openReader(folder), 0);
  onTestFinished(close);
  const urlOf = (path, query = {}) => `${url.replace("/?", `${path}?`)}&${new URLSearchParams(query)}`;
  const get = async (path, query) => (await fetch(urlOf(`/api/${path}`, query))).json();
  const post = async (path, body) =>
    (await fetch(urlOf(`/api/${path}`), { method: "POST", body: JSON.stringify(body) })).json();
  return { ...rest, url, urlOf, get, post };
}
