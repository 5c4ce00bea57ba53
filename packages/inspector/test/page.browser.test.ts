import { ConversableAgent, GroupChat, GroupChatManager, initiateChats, resumeChat, withArtifact } from "conversable";
import { quickJsExecutor } from "conversable/executors";
import { scriptedModel } from "conversable/testing";
import { expect, test } from "vitest";
import { plainTool } from "../../core/test/support.ts";
import { button, eventually, inspector } from "./browser.ts";
import { butler, counting, cutOffChat, deskThread, PNG, WEATHER_STEP } from "./chats.ts";

test("the list gains new chats, shows status, tokens and cost, and is searched and opened by keyboard", async () => {
  const { page, main, open, store, damage } = await inspector();
  await open();
  await page.getByText("There are no chats yet.").waitFor();
  await butler().run("Coat or hat?", { store });
  await butler(undefined, { needsApproval: true }).run("Umbrella?", { store });
  damage("broken");
  const entries = page.getByRole("navigation").getByRole("link");
  await eventually(() => entries.allInnerTexts()).toEqual([
    expect.stringMatching(/Umbrella\?\s+paused/),
    expect.stringMatching(/Coat or hat\?\s+terminated.*30 tokens · cost 0.04/s),
    expect.stringMatching(/broken\s+damaged.*line 1/s),
  ]);
  await page.keyboard.press("/");
  await page.keyboard.type("butler COAT");
  await eventually(() => entries.count()).toBe(1);
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await main.getByText("I hear: Sun.").waitFor();
});

test("a monologue folds, counts its errors, and has each call beside its result", async () => {
  const { page, main, open, store } = await inspector();
  await butler(() => Promise.reject(new Error("no signal"))).run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  const fold = button(main, /Butler's monologue.*2 messages.*1 error/);
  await fold.waitFor();
  expect(await main.getByText("Oslo").count()).toBe(0);
  await fold.press("Enter");
  const failed = main.locator(".exchange[data-error]");
  const [call, result] = [
    await failed.getByText("Oslo").boundingBox(),
    await failed.getByText("no signal").boundingBox(),
  ];
  expect(result.x).toBeGreaterThan(call.x + call.width);
  await page.keyboard.press("Space");
  await failed.waitFor({ state: "detached" });

  await page.getByLabel("Find in this chat").fill("oslo");
  await failed.waitFor();
  expect(await main.getByRole("article").count()).toBe(1);
});

test("a model step shows what it was offered and shown, and Escape gives the focus back", async () => {
  const { page, main, open, store } = await inspector();
  await butler().run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  const link = main.getByRole("link", { name: /^scripted/ });
  await link.press("Enter");
  const panel = page.getByRole("complementary");
  await eventually(() => panel.innerText()).toMatch(
    /Be brief\..*weather Today's weather\..*3 messages.*Hi\..*Oslo.*Sun\./is,
  );
  await page.keyboard.press("Escape");
  await panel.waitFor({ state: "detached" });
  await eventually(() => link.evaluate((element) => element === document.activeElement)).toBe(true);
});

test("a running chat updates live, and a stopped server is reported", async () => {
  const { main, open, store, command } = await inspector();
  let finish = (_) => {};
  const forecast = new Promise((resolve) => {
    finish = resolve;
  });
  const chat = butler(() => forecast).run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  await main.getByText("Butler is running weather.").waitFor();
  finish("Fog.");
  await chat;
  await main.getByText("I hear: Fog.").waitFor();
  await main.getByText("Ended: terminated").waitFor();
  command.child.kill("SIGINT");
  expect((await command.ended).code).toBe(0);
  await main.getByText("The inspector does not answer.").waitFor();
});

test.each([
  ["Approve", "I hear: Sun."],
  ["Refuse", "Their reason: Too nosy."],
])("%s is stored, and the next resume acts on it", async (verdict, answer) => {
  const { main, open, store } = await inspector();
  const agent = butler(undefined, { needsApproval: true });
  await agent.run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  await main.getByRole("group", { name: "May Butler run weather?" }).getByText('{"city": "Oslo"}').waitFor();
  await main.getByLabel("A reason to refuse").fill("Too nosy.");
  await button(main, verdict).click();
  await main.getByText("The answer is stored.").waitFor();
  expect((await resumeChat("c", { store, agents: [agent], silent: true })).summary).toContain(answer);
  await main.getByText(answer).waitFor();
});

test("a typed reply is stored", async () => {
  const { main, open, store } = await inspector();
  const agents = [
    new ConversableAgent({ name: "Ann" }),
    new ConversableAgent({ name: "Ben", humanInputMode: "ALWAYS" }),
  ];
  await agents[0].initiateChat(agents[1], { message: "Tea?", maxTurns: 1, store, chatId: "c", silent: true });
  await open({ chat: "c" });
  await main.getByLabel("Reply as Ben").fill("Coffee.");
  await button(main, "Send").click();
  await main.getByText("The answer is stored.").waitFor();
  expect((await resumeChat("c", { store, agents, silent: true })).summary).toBe("Coffee.");
});

test("a fork takes an edited result, and leaves the original alone", async () => {
  const { page, main, open, store } = await inspector();
  const agent = butler();
  await agent.run("Hi.", { store, chatId: "c" });
  const before = await store.read("c");
  await open({ chat: "c" });
  await button(main, "Unfold all").click();
  await main.getByRole("link", { name: "the run of weather" }).click();
  await page.getByLabel("Outcome in the fork").fill("Rain.");
  await button(page, "Fork with this edit").click();
  await main.getByText(`forked from step ${WEATHER_STEP}`).waitFor();

  const forkId = (await store.list()).find((id) => id !== "c");
  expect((await resumeChat(forkId, { store, agents: [agent], silent: true })).summary).toBe("I hear: Rain.");
  await main.getByText("I hear: Rain.").waitFor();
  expect(await store.read("c")).toEqual(before);
});

test("markup stays text in every view, and no address in a journal is fetched", async () => {
  const { page, main, open, store } = await inspector();
  const markup = '<img src="http://127.0.0.1:1/a"><script>document.title="ran"</script>[a](javascript:ran())';
  const attachments = [{ mediaType: "image/png", url: "http://127.0.0.1:1/c.png" }];
  const agent = butler(() => withArtifact(markup, [{ [markup]: markup }]), {
    name: "<u>Butler</u>",
    systemMessage: markup,
  });
  await agent.run({ content: markup, attachments }, { store, chatId: "c" });
  await open({ chat: "c", step: WEATHER_STEP });
  await page.getByRole("complementary").getByRole("table").waitFor();
  await button(main, "Unfold all").click();
  await main.getByRole("columnheader", { name: markup }).waitFor();
  await main.getByText("at http://127.0.0.1:1/c.png").waitFor();
  for (const [view, text] of [
    ["Conversation", markup],
    ["Sequence", markup],
    ["Timeline", "<u>Butler</u>"],
  ]) {
    await main.getByRole("link", { name: view, exact: true }).click();
    await main.getByRole("region", { name: view }).getByText(text).first().waitFor();
    expect(await page.locator("body :is(img, script, u, a:not([href^='#'], [download]))").count()).toBe(0);
  }
});

test("an image in an artifact is drawn, in a page that follows the system's theme until it is switched", async () => {
  const { page, main, open, store } = await inspector({ colorScheme: "dark" });
  await butler(() => withArtifact("Drawn.", new Map([["map", PNG]]))).run("Hi.", { store, chatId: "c" });
  await open({ chat: "c" });
  await button(main, "Unfold all").click();
  await eventually(() => main.getByRole("img", { name: "map" }).evaluate((image) => image.naturalWidth)).toBe(1);
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  expect(await background()).toBe("rgb(21, 22, 27)");
  await button(page, "Switch between light and dark").click();
  await eventually(background).toBe("rgb(255, 255, 255)");
});

test("a sequence with a history and a group shows its chats, picks, arrows and times", async () => {
  const { main, open, store } = await inspector();
  const sender = new ConversableAgent({ name: "User" });
  const agents = [butler(), new ConversableAgent({ name: "Cook", model: scriptedModel(["Soup."]) })];
  const recipient = new GroupChatManager({
    name: "Host",
    model: scriptedModel(["Cook"]),
    groupChat: new GroupChat({ agents, maxRound: 2 }),
  });
  const history = [{ from: "User", to: "Butler", content: "Morning." }];
  const chats = [
    { sender, recipient: agents[0], message: "Weather?", maxTurns: 1, history },
    { sender, recipient, message: "Lunch?" },
  ];
  await initiateChats(chats, { store, chatId: "c", silent: true });
  await open({ chat: "c" });
  await eventually(() => main.innerText()).toMatch(
    /Chat 1.*history.*Morning.*monologue.*I hear.*Chat 2.*Host consulted its model: Cook.*Soup/s,
  );

  const labelsIn = async (view) => {
    await main.getByRole("link", { name: view, exact: true }).click();
    const links = main.getByRole("region", { name: view }).getByRole("link");
    await links.first().waitFor();
    return links.evaluateAll((all) => all.map((link) => (link.ariaLabel ?? link.firstChild.textContent).split(":")[0]));
  };
  expect(await labelsIn("Sequence")).toEqual([
    "User to Butler",
    "Butler to Butler_tools",
    "Butler_tools to Butler",
    "Butler to User",
    "User to Host",
    "Cook to Host",
  ]);
  expect(await labelsIn("Timeline")).toEqual([
    "Butler scripted",
    "Butler weather",
    "Butler scripted",
    "Host scripted",
    "Cook scripted",
  ]);
});

test("of 10,000 messages only those near the screen are drawn, and only new ones are sent", async () => {
  const { page, main, open, store } = await inspector();
  const { chat, held, release } = counting(store, 10_000, 9990);
  await held;
  await open({ chat: "count" });
  const isOnScreen = (text) =>
    main
      .getByRole("region")
      .getByText(text, { exact: true })
      .evaluateAll(([found]) => {
        const { top, bottom } = found?.getBoundingClientRect() ?? {};
        return top > 0 && bottom < innerHeight;
      });
  await eventually(() => isOnScreen("Number 9990.")).toBe(true);

  const sizes = [];
  page.on("response", (response) =>
    response.body().then(
      ({ length }) => sizes.push(length),
      () => {},
    ),
  );
  release();
  await chat;
  await eventually(() => isOnScreen("Number 10000.")).toBe(true);
  await eventually(() => sizes.length).toBeGreaterThan(1);
  expect(Math.max(...sizes)).toBeLessThan(10_000);
  expect(await main.getByRole("article").count()).toBeLessThan(200);

  await main.getByRole("region").press("Home");
  await eventually(() => isOnScreen("Number 1.")).toBe(true);
  await page.keyboard.press("End");
  await eventually(() => isOnScreen("Number 10000.")).toBe(true);
});

test("a call that was cut off is named, and the question about its repeat warns of it", async () => {
  const { page, main, open, store } = await inspector();
  const { resume } = await cutOffChat(store, "c");
  await open({ chat: "c" });
  await main.getByText(`Butler's run of weather (step ${WEATHER_STEP}) was cut off`).waitFor();
  await resume();
  await page.getByRole("region", { name: "Questions" }).getByText("may have taken effect").waitFor();
  await button(main, "Unfold all").click();
  await main.getByText("Outcome unknown", { exact: true }).waitFor();
});

test("a script's calls stand beside their results, and an agent as a tool has no bar of its own", async () => {
  const { page, main, open, store } = await inspector();
  const pay = plainTool("pay", () => "Paid.", { needsApproval: true });
  const code = '```js\nconsole.log(await Butler({ message: "Weather?" }), await pay({}));\n```';
  const codeExecutor = quickJsExecutor({ tools: [butler().asTool(), pay] });
  const coder = new ConversableAgent({ name: "Coder", model: scriptedModel([code, "Done."]), codeExecutor });
  await coder.run("Go.", { store, chatId: "c" });
  await open({ chat: "c" });
  await button(main, "Approve").click();
  await main.getByText("The answer is stored.").waitFor();
  await coder.run("Go.", { store, chatId: "c" });
  await button(main, /Coder's monologue.*Butler.*pay/).click();
  await eventually(() => main.locator(".script .exchange").allInnerTexts()).toEqual([
    expect.stringMatching(/^Butler.*Weather\?.*Result\s+#\S+\s+I hear: Sun\./s),
    expect.stringMatching(/^pay.*Paid\./s),
  ]);
  await page.getByRole("link", { name: "Timeline" }).click();
  await main.getByText("in 3 runs").waitFor();
});

test("a thread shows its turns and state, takes an edited approval, and forks at a message", async () => {
  const { page, main, open, store } = await inspector();
  const { agent, thread } = await deskThread(store, "t");
  await open({ chat: "t" });
  await eventually(() => main.innerText()).toMatch(
    /3 turns.*Turn 1.*Hello.*Turn 2.*no reply: it failed.*is down.*Turn 3/is,
  );
  await button(main, "Edit arguments").click();
  await main.getByLabel("Your name").fill("ben");
  for (const [args, problem] of [
    ["{", "not JSON"],
    ["null", "a JSON object"],
    ['{ "euros": 0 }', "not valid"],
  ]) {
    await main.getByLabel("Edited arguments").fill(args);
    await button(main, "Approve as edited").click();
    await main.getByRole("alert").getByText(problem).waitFor();
  }
  await main.getByLabel("Edited arguments").fill('{ "euros": 50 }');
  await button(main, "Approve as edited").click();
  await main.getByText("The answer is stored.").waitFor();
  await thread.resume();
  await main.getByText("Done.").waitFor();
  await button(main, "Unfold all").click();
  await main.getByText("changed the state").waitFor();
  await main.getByText("State", { exact: true }).click();
  await main.getByText('{"refunded": 50}').waitFor();
  await main.locator(".note", { hasText: "Approved by ben" }).getByRole("link").click();
  const panel = page.getByRole("complementary");
  await eventually(() => panel.innerText()).toMatch(
    /Arguments\s+{"euros": 80}\s+Edited to\s+{"euros": 50}\s+Decided by\s+ben/,
  );
  await main
    .getByRole("link", { name: /^scripted/ })
    .first()
    .click();
  await eventually(() => panel.innerText()).toMatch(/Be kind\.\s+An async function/);

  await main.getByRole("link", { name: "Step 2.1", exact: true }).click();
  await eventually(() => panel.getByLabel("Outcome in the fork").inputValue()).toBe("Are you there?");
  await panel.getByLabel("Outcome in the fork").fill("Say it again.");
  await button(panel, "Fork with this edit").click();
  await main.getByText("forked from step 2.1").waitFor();
  const chatId = (await store.list()).find((id) => id !== "t");
  await agent.thread({ store, chatId }).resume();
  await eventually(() => main.innerText()).toMatch(/2 turns.*Hello.*Say it again.*Again\./s);
});
