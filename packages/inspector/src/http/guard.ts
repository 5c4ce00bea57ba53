import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** Sent with every reply. The page can load nothing from elsewhere, and no other page can embed it. */
export const PROTECTIVE_HEADERS: Record<string, string> = {
  "cache-control": "no-store",
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

/** Why a request is refused, if it is. Any port may be named, so that the page works through a forwarded one. */
export function refusalOf(request: IncomingMessage, url: URL, token: string): [number, string] | undefined {
  const { host = "", origin } = request.headers;
  // Another site's name can be made to resolve to loopback, and its scripts could then read the replies.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) return [403, "The Host must be 127.0.0.1 or localhost."];
  if (origin !== undefined && origin !== `http://${host}`) return [403, "Requests from other sites are refused."];
  if (timingSafeEqual(digest(url.searchParams.get("token") ?? ""), digest(token))) return undefined;
  return [401, "The token is missing or wrong. Open the address that `conversable inspect` printed."];
}
