import type { ServerMiddleware } from "srvx";

/** The page can load nothing from elsewhere, whatever a model writes, and no other page can embed it. */
const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data:; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

/** Nobody signs in, so a request must come from a program on this machine or from the server's own page. */
export const guard: ServerMiddleware = async (request, next) => {
  const refusal = refusalOf(request);
  const { body, status, headers: own } = refusal ? new Response(refusal, { status: 403 }) : await next();
  return new Response(body, {
    status,
    headers: { "cache-control": "no-store", ...Object.fromEntries(own), ...HEADERS },
  });
};

/** Any port may be named, so that the page works through a forwarded one. */
function refusalOf({ headers, method, url }: Request): string | undefined {
  const host = headers.get("host") ?? "";
  // Another site's name can be made to resolve to loopback, and its scripts could then read the replies.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(host)) return "The Host must be 127.0.0.1 or localhost.";
  const origin = headers.get("origin") ?? `http://${host}`;
  // A browser sends no Origin with a plain GET, and one of those can go on with a turn. A link to the page is fine.
  const isForeign = /^(cross|same)-site$/.test(headers.get("sec-fetch-site") ?? "");
  const isLink = method === "GET" && new URL(url).pathname === "/";
  if (origin !== `http://${host}` || (isForeign && !isLink)) return "Requests from other sites are refused.";
  return undefined;
}
