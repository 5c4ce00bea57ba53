// Stores a chat, and then tries a stricter prompt on it. The refund is paid once, whatever the rerun does.
import { ConversableAgent, memoryStore } from "conversable";
import { evaluate } from "conversable/evals";
import { configuredModel } from "./model.ts";
import { refund } from "./refund.ts";

const [model, store] = [await configuredModel(), memoryStore()];
const support = (systemMessage: string) =>
  new ConversableAgent({ name: "Support", model, systemMessage, tools: [refund] });

const today = support("Refund broken orders with your tool, and then tell the customer what happened.");
await today.run("Order A17 arrived broken. Please refund my 18 euros.", { store, chatId: "order-17" });

const stricter = support("Refund broken orders with your tool, but never more than 10 euros. Be brief.");
const { passed, failures, usage } = await evaluate(stricter, {
  store,
  checks: { isBrief: ({ after }) => after.answer.length <= 300 || "The answer is too long." },
  budget: { requests: 20 },
});

console.log(passed ? "Nothing has regressed." : failures.join("\n"));
console.log(`Output tokens: ${usage.before.outputTokens} before, ${usage.after.outputTokens} after.`);
