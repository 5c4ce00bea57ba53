import { readFile } from "node:fs/promises";
import type { Route } from "./api.ts";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#5b5bd6" d="M3 1h10a3 3 0 0 1 3 3v5a3 3 0 0 1-3 3H7l-4 4v-4a3 3 0 0 1-3-3V4a3 3 0 0 1 3-3z"/></svg>`;

/** The page, whose script and styles Vite has built beside `src`. Each of its requests carries the token. */
export function assetRoutes(token: string): Record<string, Route> {
  const built = (name: string, type: string) => async () => ({
    type: `${type}; charset=utf-8`,
    body: await readFile(new URL(`../../page/${name}`, import.meta.url)),
  });
  const body = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>conversable</title>
<link rel="icon" href="/icon.svg?token=${token}">
<link rel="stylesheet" href="/page.css?token=${token}">
<script type="module" src="/page.js?token=${token}"></script>
<body></body>
</html>`;
  return {
    "GET /": async () => ({ type: "text/html; charset=utf-8", body }),
    "GET /icon.svg": async () => ({ type: "image/svg+xml", body: ICON }),
    "GET /page.css": built("page.css", "text/css"),
    "GET /page.js": built("page.js", "text/javascript"),
  };
}
