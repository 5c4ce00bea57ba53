import { useEffect, useState } from "preact/hooks";

const token = new URLSearchParams(location.search).get("token") ?? "";

type Query = Record<string, string | number>;

export function urlOf(path: string, query: Query = {}): string {
  const fields = Object.entries({ ...query, token }).map(([name, value]) => [name, String(value)]);
  return `/api/${path}?${new URLSearchParams(fields)}`;
}

async function request<T>(url: string, init?: RequestInit): Promise<T> {
  const response = await fetch(url, init).catch(() => {
    throw new Error("The inspector does not answer. Start it again, and open the address that it prints.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

export const get = <T>(path: string, query?: Query): Promise<T> => request(urlOf(path, query));

export const post = <T>(path: string, body: object): Promise<T> =>
  request(urlOf(path), { method: "POST", body: JSON.stringify(body) });

/**
 * Runs `work` now and after each pause, while the tab is visible, and starts again when `key` changes. What it gives
 * goes to `onResult`. Gives the message of its latest failure.
 */
export function usePolling<T>(
  { work, onResult }: { work(): Promise<T>; onResult(result: T): void },
  pauseMs: number,
  key = "",
): string | undefined {
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    let timer: number;
    let isOver = false;
    async function poll() {
      try {
        if (document.hidden) return;
        const result = await work();
        if (isOver) return;
        onResult(result);
        setProblem(undefined);
      } catch (error) {
        if (!isOver) setProblem((error as Error).message);
      } finally {
        if (!isOver) timer = window.setTimeout(poll, pauseMs);
      }
    }
    void poll();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [key]);
  return problem;
}

/** The reply to a GET, if there is a `query`. When that changes, the last reply stays until the next has come. */
export function useGet<T>(path: string, query: Query | undefined): { data?: T; problem?: string } {
  const [state, setState] = useState<{ data?: T; problem?: string }>({});
  useEffect(() => {
    if (!query) return setState({});
    let isOver = false;
    get<T>(path, query).then(
      (data) => isOver || setState({ data }),
      ({ message }) => isOver || setState({ problem: message }),
    );
    return () => {
      isOver = true;
    };
  }, [path, JSON.stringify(query)]);
  return query ? state : {};
}

/** The state of something that a person sets off. */
export function useAction(): { isBusy: boolean; problem?: string; act(work: () => Promise<void>): void } {
  const [state, setState] = useState<{ isBusy: boolean; problem?: string }>({ isBusy: false });
  function act(work: () => Promise<void>) {
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      ({ message }) => setState({ isBusy: false, problem: message }),
    );
  }
  return { ...state, act };
}
