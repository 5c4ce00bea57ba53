import { setTimeout as sleep } from "node:timers/promises";
import { GroupChat, GroupChatManager, initiateChats } from "conversable";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { agent, plainTool } from "../../core/test/support.ts";
import { button, eventually, inspector, PHONE } from "./browser.ts";
import { call } from "./chats.ts";

const answerOf = (name) => `${name} has looked into it, and has found a good deal more than fits on one short line.`;

function researcher(name, look) {
  const model = scriptedModel(({ messages }) => (messages.at(-1).role === "tool" ? answerOf(name) : call("look")));
  return agent(name, { model, tools: [plainTool("look", look)] });
}

/** Runs in the page. Gives the texts that reach outside the window or their own box. */
const cutTexts = (elements) =>
  elements
    .filter((element) => {
      const { left, right } = element.getBoundingClientRect();
      const { scrollWidth, clientWidth, scrollHeight, clientHeight } = element;
      return left < 0 || right > innerWidth || scrollWidth > clientWidth + 1 || scrollHeight > clientHeight + 1;
    })
    .map(({ textContent }) => textContent);

test.each([390, 1280])("a group's sequence says who said what, and what failed, at %i px", async (width) => {
  const { main, open, store } = await inspector({ viewport: { width, height: 800 } });
  const agents = [
    researcher("Meteorologist", () => "Rain."),
    researcher("Travel_agent", () => Promise.reject(new Error("no trains"))),
    researcher("Concierge", () => "Two hotels."),
  ];
  const groupChat = new GroupChat({ agents, speakerSelection: "roundRobin", maxRound: 4 });
  const host = new GroupChatManager({ name: "Host", groupChat });
  await agent("User").initiateChat(host, { message: "Plan a trip.", store, chatId: "c", silent: true });
  await open({ chat: "c", view: "sequence" });
  await eventually(() => main.locator(".lane").count()).toBe(8);
  expect(await main.locator(".lane b, .label").evaluateAll(cutTexts)).toEqual([]);
  const labels = await main.locator(".label").allInnerTexts();
  expect(labels).toContain(`Concierge → Host ${answerOf("Concierge")}`);
  expect(labels.filter((label) => label.includes("failed"))).toEqual([expect.stringContaining("no trains")]);
});

test("on a phone the list and the chat each have the whole screen", async () => {
  const { page, main, entries, open, store } = await inspector(PHONE);
  await researcher("Ann", () => "").run("Hi.", { store });
  await open();
  await entries.click();
  await main.getByText(answerOf("Ann")).waitFor();
  expect(await main.boundingBox()).toEqual({ x: 0, y: 0, ...PHONE.viewport });
  await main.getByRole("link", { name: "Chats" }).click();
  await entries.waitFor();
  expect(await page.getByRole("navigation").boundingBox()).toEqual({ x: 0, y: 0, ...PHONE.viewport });
});

/** Researchers whose tools wait until all have begun, and then end in another order than they began in. */
function team() {
  const waiting = [];
  const allBegun = () => new Promise((resolve) => waiting.push(resolve) === 3 && waiting.map((go) => go()));
  return Object.entries({ Ann: 150, Ben: 50, Cy: 100 }).map(([name, ms]) =>
    researcher(name, () => allBegun().then(() => sleep(ms, `${name} saw it.`))),
  );
}

const atOnce = () => team().map((recipient) => ({ recipient, message: "Look.", maxTurns: 1, after: [] }));

const BRANCHES = {
  "agents as tools"(run) {
    const tools = team().map((each) => each.asTool());
    const toolCalls = tools.map(({ name }) => ({ name, args: { message: "Look." } }));
    return agent("Lead", { model: scriptedModel([{ toolCalls }, "Done."]), tools }).run("Go.", run);
  },
  "chats of a sequence": (run) =>
    initiateChats(
      atOnce().map((chat) => ({ ...chat, sender: agent("Lead") })),
      run,
    ),
  "computed inner chats": (run) =>
    agent("Lead")
      .registerNestedChats(atOnce, { trigger: () => true })
      .run("Go.", run),
  "runs inside a tool"(run) {
    const askAll = (_, parent) => Promise.all(team().map((each) => each.run("Look.", { parent }))).then(() => "Asked.");
    return agent("Lead", { model: scriptedModel([call("ask"), "Done."]), tools: [plainTool("ask", askAll)] }).run(
      "Go.",
      run,
    );
  },
};

test.each(Object.keys(BRANCHES))(
  "%s that overlap have a lane each, and stay apart in the conversation",
  async (kind) => {
    const { main, open, store } = await inspector();
    await BRANCHES[kind]({ store, chatId: "c", silent: true });
    await open({ chat: "c", view: "timeline" });
    const lanes = main.locator(".branch");
    await eventually(() => lanes.getByRole("button").allInnerTexts()).toEqual(["Ann Look.", "Ben Look.", "Cy Look."]);
    const [ann, ben] = await Promise.all(["Ann", "Ben"].map((name) => lanes.getByLabel(`${name} look`).boundingBox()));
    expect([ben.x < ann.x + ann.width, ann.x < ben.x + ben.width, ben.y > ann.y]).toEqual([true, true, true]);
    await button(main, "Ben Look.").click();
    await main.locator("a.span", { hasText: "Ben look" }).waitFor();
    expect(await main.locator("a.span", { hasText: "Ann" }).count()).toBe(0);

    await main.getByRole("link", { name: "Conversation" }).click();
    await button(main, "Unfold all").click();
    await eventually(() => main.getByRole("region").innerText()).toMatch(
      /Ann saw.*Ann has.*Ben saw.*Ben has.*Cy saw.*Cy has/s,
    );
  },
);
