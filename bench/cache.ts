// The share of all that is sent which repeats the start of an earlier request, and so can be read from a provider's cache.
import { ConversableAgent, GroupChat, GroupChatManager, type Model, openaiChat } from "./lib/product.mjs";

const sentence = (number: number) => `This is message ${number}, on the parcel that left our warehouse this morning. `;
const systemMessage = (name: string) =>
  `You are ${name}. ${"Answer briefly, and follow the shop's rules. ".repeat(20)}`;

/** Models that note each request as a provider would read it, and compare it with the last of the same kind. */
function meter(): { modelThat(answer: (count: number) => string): Model; share(): string } {
  let [sent, repeated] = [0, 0];
  function modelThat(answer: (count: number) => string): Model {
    const latest = new Map<string, string>();
    let count = 0;
    const fetch = async (_: unknown, init?: RequestInit) => {
      const { tools, messages } = JSON.parse(String(init?.body));
      const text = JSON.stringify([tools, messages]);
      // A request for a summary has no system message, and does not push the chat's own out of the cache.
      const last = latest.get(messages[0].role) ?? "";
      let same = 0;
      while (same < last.length && last[same] === text[same]) same++;
      [sent, repeated] = [sent + text.length, repeated + same];
      latest.set(messages[0].role, text);
      return Response.json({ choices: [{ message: { content: answer(count++) }, finish_reason: "stop" }] });
    };
    return openaiChat({ model: "meter", baseURL: "http://127.0.0.1/v1", stream: false, fetch });
  }
  return { modelThat, share: () => `${((100 * repeated) / sent).toFixed(1)}%` };
}

async function group(maxRound: number, allowRepeatSpeaker: boolean): Promise<string> {
  const { modelThat, share } = meter();
  const names = ["Planner", "Writer", "Critic"];
  const agents = names.map((name) => {
    const model = modelThat((count) => sentence(count).repeat(3));
    return new ConversableAgent({ name, systemMessage: systemMessage(name), model });
  });
  const groupChat = new GroupChat({ agents, maxRound, allowRepeatSpeaker });
  await new GroupChatManager({ groupChat, model: modelThat((count) => names[count % 3] as string) }).run("Begin.");
  return share();
}

async function thread(contextWindow: { maxMessages?: number; maxTokens?: number; summarize?: true }): Promise<string> {
  const { modelThat, share } = meter();
  const model = modelThat((count) => sentence(count).repeat(3));
  const desk = new ConversableAgent({
    name: "Desk",
    systemMessage: systemMessage("Desk"),
    model,
    contextWindow,
  }).thread();
  for (let turn = 0; turn < 500; turn++) await desk.send(sentence(turn));
  return share();
}

console.table({
  "A group of three, 60 rounds": await group(60, true),
  "The same, with no speaker twice running": await group(60, false),
  "The same, 10 rounds": await group(10, false),
  "A thread, maxTokens 8,000": await thread({ maxTokens: 8000 }),
  "The same, with summaries": await thread({ maxTokens: 8000, summarize: true }),
  "A thread, maxMessages 100": await thread({ maxMessages: 100 }),
  "A thread, maxMessages 40": await thread({ maxMessages: 40 }),
});
