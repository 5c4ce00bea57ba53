export const at = (baseUrl, path) => String(baseUrl).replace(/\/$/, "") + path;

/** A fetch that adds headers and a deadline, so that a server which hangs fails the check. */
export const fetchWith =
  ({ headers = {}, timeoutMs = 30_000 }) =>
  (input, init = {}) => {
    const all = new Headers(init.headers);
    for (const [name, value] of Object.entries(headers)) all.set(name, value);
    return fetch(input, {
      ...init,
      headers: all,
      signal: AbortSignal.any([init.signal, AbortSignal.timeout(timeoutMs)].filter(Boolean)),
    });
  };

/** Gives the tool calls that are new, or have a new result, since it was last asked. */
export function changes() {
  const seen = new Map();
  return (calls) =>
    calls.filter((call) => {
      const now = JSON.stringify(call),
        changed = seen.get(call.id) !== now;
      seen.set(call.id, now);
      return changed;
    });
}

/** Gathers answers until every open approval has one, and then submits them together. */
export function approver(open, submit) {
  let answers = {};
  return async (id, approved, reason) => {
    if (!open().some((p) => p.id === id) || id in answers) throw new Error(`No pending approval ${id}`);
    answers[id] = { approved, ...(reason ? { reason } : {}) };
    const rest = open().filter((p) => !(p.id in answers));
    if (rest.length) return { text: "", toolCalls: [], pendingApprovals: rest, speakers: [] };
    const all = answers;
    answers = {};
    return submit(all);
  };
}
