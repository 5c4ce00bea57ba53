import { memoryStore, Type } from "conversable";
import { scriptedModel } from "conversable/testing";
import { agent, calls, plainTool, script } from "../../core/test/support.ts";

export const refunds = (...orders) => calls(...orders.map((order) => ["refund", { order }]));

/** A store, and agents named "bot" whose refunds are counted in `paid`. */
export function shop(toolOptions = {}) {
  const paid = [];
  const store = memoryStore();
  const refund = plainTool(
    "refund",
    ({ order }, run) => {
      if (order < 0) throw new Error("No such order.");
      paid.push(order);
      run.setState(({ orders = [] }) => ({ orders: [...orders, order] }));
      return "Paid.";
    },
    {
      parameters: Type.Object({ order: Type.Integer(), note: Type.Optional(Type.String({ default: "" })) }),
      ...toolOptions,
    },
  );
  const botOf = (model) => agent("bot", { model, tools: [refund] });
  const bot = (...replies) => botOf(script(...replies));
  /** Refunds the order that a message names, and then says `answer`. */
  const clerk = (answer = "Done.", wait = async () => {}) => {
    const reply = async ({ messages }) => {
      await wait();
      return messages.at(-1).role === "tool" ? answer : refunds(Number(messages.at(-1).content));
    };
    return botOf(scriptedModel(reply, { price: [1, 2] }));
  };
  const record = async (count) => {
    for (let order = 1; order <= count; order++) await clerk().run(`${order}`, { store, chatId: `c${order}` });
  };
  return { paid, store, refund, botOf, bot, clerk, record, stored: { store, chatId: "c" } };
}

export const statusesOf = ({ chats }) => Object.fromEntries(chats.map(({ chatId, status }) => [chatId, status]));
