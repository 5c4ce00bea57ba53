// How often a model solves three sums unaided. Usage: npx tsx packages/local/test/measure.ts <model>
// `model` is a GGUF file on this machine or a name on Hugging Face.
import { existsSync } from "node:fs";
import { type LocalModelOptions, localModel } from "conversable/local";
import { calculatorPair } from "./support/calculator.ts";

const TRIES = 10;
const QUESTIONS = [
  { message: "What is 317 times 41?", answer: "12997", isNested: false },
  { message: "What is (44232+13312 / (232-32)) *5?", answer: "221490", isNested: false },
  { message: "What is (1423 - 123) / 3 + (32 + 23) * 5?", answer: "708", isNested: true },
];

const name = process.argv[2];
if (!name) throw new Error("Name a GGUF file or a model on Hugging Face.");
const weights = existsSync(name) ? { file: name } : { model: name };

async function attempt({ message, answer, isNested }: (typeof QUESTIONS)[number], sampling: LocalModelOptions) {
  const model = await localModel({ ...weights, ...sampling, maxTokens: 400, threads: 1 });
  // Small models forget the stop word, so the first reply in words ends the chat.
  const { assistant, user, sums } = calculatorPair(model, isNested, ({ toolCalls }) => !toolCalls);
  const started = process.cpuUsage();
  const result = await user.initiateChat(assistant, { message, maxTurns: 8, silent: true }).result.catch(() => {});
  const spent = process.cpuUsage(started);
  await model.close();
  const said = result?.messages.findLast(({ from }) => from === assistant.name)?.content ?? "";
  const isSolved = sums.length > 0 && Boolean(said.replaceAll(",", "").match(/\d+/g)?.includes(answer));
  return { isSolved, sums, said, cpuSeconds: (spent.user + spent.system) / 1e6 };
}

for (const question of QUESTIONS) {
  console.log(JSON.stringify({ message: question.message, temperature: 0, ...(await attempt(question, {})) }));
}
for (const question of QUESTIONS) {
  const tries = [];
  for (let seed = 1; seed <= TRIES; seed++) tries.push(await attempt(question, { temperature: 0.7, seed }));
  const solved = tries.filter(({ isSolved }) => isSolved).length;
  const called = tries.filter(({ sums }) => sums.length > 0).length;
  console.log(JSON.stringify({ message: question.message, temperature: 0.7, tries: TRIES, solved, called }));
}
