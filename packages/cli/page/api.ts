import type { UIMessage } from "ai";
import type { ReplyMetadata } from "../../server/src/index.ts";

export const API = "/api/chat";

export type Message = UIMessage<ReplyMetadata, { inner: { from: string; to: string; text: string } }>;
export type ThreadSummary = { id: string; title: string; status: ReplyMetadata["status"] };

/** A refusal's body is a sentence that is fit to show. */
async function request(path: string, method = "GET"): Promise<Response> {
  const response = await fetch(path, { method, headers: { "content-type": "application/json" } });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const pathOf = (threadId: string, what: string): string => `${API}/${encodeURIComponent(threadId)}/${what}`;

export const readAgent = async (): Promise<{ name: string }> => (await request("/api/agent")).json();
export const listThreads = async (): Promise<ThreadSummary[]> => (await request(`${API}/threads`)).json();
export const readThread = async (id: string): Promise<Message[]> => (await request(pathOf(id, "messages"))).json();
export const deleteThread = (id: string): Promise<unknown> => request(pathOf(id, "messages"), "DELETE");
export const stopTurn = (id: string): Promise<unknown> => request(pathOf(id, "stop"), "POST");

/** `fetch` and its streams reject with a TypeError, in words that differ between browsers. */
export const isOffline = (error: unknown): boolean => error instanceof TypeError;

export const problemOf = (error: unknown): string =>
  isOffline(error) ? "The server cannot be reached. Is conversable serve still running?" : (error as Error).message;
