// A planner picks the topics, researchers study them side by side, and a writer and a critic make the report.
import { ConversableAgent, mentions, Type } from "conversable";
import { configuredModel } from "./model.ts";

const model = await configuredModel();
const role = (name: string, systemMessage: string) =>
  new ConversableAgent({ name, systemMessage, model, isTerminationMsg: mentions("APPROVED") });
const researcher = role("Researcher", "Give the three main facts on the topic.");
const writer = role("Writer", "Write a short report from the context, and revise it when asked.");
const critic = role("Critic", "Name the report's worst fault, or say APPROVED.");
const writing = { sender: critic, recipient: writer, message: "Write the report.", maxTurns: 3 };

const team = new ConversableAgent({ name: "Team", description: "Researches topics, and gives a report on them." });
team.registerNestedChats(
  ({ message }) => {
    const { topics }: { topics: string[] } = JSON.parse(message.content ?? "");
    const research = topics.map((topic) => ({ recipient: researcher, message: topic, maxTurns: 1, after: [] }));
    return [...research, { ...writing, summary: { prompt: "Give the last version of the report." } }];
  },
  { trigger: () => true },
);

const tools = [team.asTool({ parameters: Type.Object({ topics: Type.Array(Type.String(), { maxItems: 5 }) }) })];
const planner = new ConversableAgent({ name: "Planner", systemMessage: "Hand the topics to the Team.", model, tools });
const { summary, usageByAgent } = await planner.run(process.argv[2] ?? "Compare bees and ants.", { silent: false });
console.log(summary, usageByAgent);
