// What a chat page needs and neither the AI SDK nor AG-UI has words for.
import { json, noContent, routeOf } from "../http.ts";
import type { Settings, User } from "../options.ts";
import { Refusal } from "../refusal.ts";
import { listThreads } from "../turns/list.ts";
import { ServedThread } from "../turns/served-thread.ts";

const ROUTES = "GET threads, GET or DELETE {id}/messages, and POST {id}/stop";

/** Answers a request for one of these routes. Gives nothing for any other POST, which is the protocol's own. */
export async function threadRoute(
  request: Request,
  settings: Settings,
  user: User,
  historyOf: (thread: ServedThread) => Promise<unknown[]>,
): Promise<Response | undefined> {
  const { id, action } = routeOf(request);
  const route = `${request.method} ${action}`;
  const thread = () => new ServedThread(settings, user, id);
  if (route === "GET threads") return json(await listThreads(settings, user, request));
  if (route === "GET messages") return json(await historyOf(thread()));
  if (route === "POST stop") return thread().stop().then(noContent);
  if (route === "DELETE messages") return thread().delete().then(noContent);
  if (request.method === "POST") return undefined;
  throw new Refusal(404, `There is no such route. Messages are sent with POST, and under that path are ${ROUTES}.`);
}
