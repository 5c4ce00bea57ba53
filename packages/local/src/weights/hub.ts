import { httpFetch, isRecord, messageOf } from "#core";

/** A file on the hub. `checksum` is the SHA-256 of a large file, and the git object id of a small one. */
export type RemoteFile = { repo: string; path: string; size: number; checksum: string; isLarge: boolean };

/** `signal` aborts after `timeoutMs` of silence at the latest. */
type Limits = { signal: AbortSignal; timeoutMs: number };

/** The hub answered, and the answer was no. */
export class HubRefusal extends Error {
  /** Whether the hub withholds or lacks the model, as against being busy or broken for now. */
  readonly isDenial: boolean;

  constructor(name: string, status: number) {
    super(`Cannot download ${name}: ${endpoint().host} answered ${status}. ${advice(status)}`);
    this.isDenial = [401, 403, 404].includes(status);
  }
}

function advice(status: number): string {
  if (status === 401 || status === 403) {
    return "The model is gated, private, misspelt or blocked here: set HF_TOKEN, or load it from disk.";
  }
  return status === 404 ? "Check the name: case matters." : "Try again later.";
}

function endpoint(): URL {
  const given = process.env.HF_ENDPOINT?.trim() || "https://huggingface.co";
  const url = URL.canParse(given) ? new URL(given.replace(/\/*$/, "/")) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new Error("HF_ENDPOINT must be an http or https URL with no user or password in it.");
}

/** The token goes to the hub alone: `fetch` drops it on a redirect to another origin. */
function credentialsFor(url: URL): Record<string, string> {
  const token = process.env.HF_TOKEN?.trim();
  // `fetch` would quote an illegal header in its error.
  if (token && /[^!-~]/.test(token)) throw new Error("HF_TOKEN has a character that no token has. Copy it again.");
  return token && url.origin === endpoint().origin ? { authorization: `Bearer ${token}` } : {};
}

/** A limit in milliseconds, from one of the variables that Hugging Face's own clients read. */
export function timeoutMs(variable: string, defaultSeconds: number): number {
  const seconds = Number(process.env[variable]);
  return Math.min(Math.ceil((seconds > 0 ? seconds : defaultSeconds) * 1000), 2 ** 31 - 1);
}

/** `fetch` says only "fetch failed", and keeps the reason in `cause`. */
export function reasonOf(error: unknown): string {
  const cause = isRecord(error) && isRecord(error.cause) ? error.cause : undefined;
  return messageOf(cause?.message || cause?.code || error)
    .replace(/\s+/g, " ")
    .replace(/[. ]+$/, "");
}

/** Every file of a repository. Checksums come from this list, so no redirect of a download can lose them. */
export async function listRepository(repo: string, signal?: AbortSignal): Promise<RemoteFile[]> {
  const { listFiles } = await import("../hugging-face.ts");
  const hub = endpoint();
  // A bad token is refused here, since below it would pass for a fault of the network.
  credentialsFor(hub);
  const limit = timeoutMs("HF_HUB_ETAG_TIMEOUT", 10);
  const entries = listFiles({
    repo: { type: "model", name: repo },
    recursive: true,
    hubUrl: hub.href.slice(0, -1),
    fetch(url) {
      const timeout = AbortSignal.timeout(limit);
      return request(repo, new URL(String(url)), {
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
        timeoutMs: limit,
      });
    },
  });
  const files: RemoteFile[] = [];
  try {
    for await (const { type, path, size, oid, lfs } of entries) {
      if (type === "file") files.push({ repo, path, size, checksum: String(lfs?.oid ?? oid), isLarge: Boolean(lfs) });
    }
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof HubRefusal) throw cause;
    const isLate = isRecord(cause) && cause.name === "TimeoutError";
    const reason = isLate ? `no answer in ${limit / 1000} s` : reasonOf(cause);
    const fault = cause instanceof SyntaxError ? "gave no list of its files" : `cannot be reached (${reason})`;
    throw new Error(`Cannot download ${repo}: ${hub.host} ${fault}.`, { cause });
  }
  return files;
}

/** Asks for a file's bytes from `start` on. A status other than 206 means that they come from the beginning. */
export function requestFile({ repo, path }: RemoteFile, start: number, limits: Limits): Promise<Response> {
  const url = new URL(`${repo}/resolve/main/${path.split("/").map(encodeURIComponent).join("/")}`, endpoint());
  const headers = { "accept-encoding": "identity", ...(start > 0 && { range: `bytes=${start}-` }) };
  return request(`${repo}/${path}`, url, { ...limits, headers });
}

async function request(name: string, url: URL, init: Limits & { headers?: Record<string, string> }): Promise<Response> {
  const response = await httpFetch(url, { ...init, headers: { ...init.headers, ...credentialsFor(url) } });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new HubRefusal(name, response.status);
}
