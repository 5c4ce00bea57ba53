// The measured server: `uiHandler` with its defaults, on files, as the docs mount it. It answers a message from its
// parent with its peak memory.
import { serve } from "srvx";
import { uiHandler } from "../dist/server/src/index.js";
import { ConversableAgent, fileStore, openaiChat } from "./lib/product.mjs";

const [baseURL, folder = ""] = process.argv.slice(2);
const agent = new ConversableAgent({
  name: "Support",
  model: openaiChat({ model: "bench", baseURL, apiKey: "none" }),
});
const fetch = uiHandler(agent, {
  store: fileStore(folder),
  authenticate: (request) => ({ userId: request.headers.get("x-user") ?? "" }),
});
const server = await serve({ fetch, hostname: "127.0.0.1", port: 0, silent: true, gracefulShutdown: false }).ready();

process.on("message", () => process.send?.((process.resourceUsage().maxRSS * 1024) / 1e6));
process.on("disconnect", () => process.exit());
process.send?.(server.url);
