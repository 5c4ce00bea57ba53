import {
  ConversableAgent,
  type Message,
  type Model,
  mentions,
  registerFunction,
  type StopCondition,
  Type,
  tool,
} from "conversable";

export const flat = Type.Object({ a: Type.Integer(), b: Type.Integer(), operator: Type.Enum(["+", "-", "*", "/"]) });

type Sum = { a: number; b: number; operator: "+" | "-" | "*" | "/" };

function calculate({ a, b, operator }: Sum) {
  if (operator === "/" && b === 0) throw new Error("Cannot divide by zero.");
  return { "+": a + b, "-": a - b, "*": a * b, "/": Math.trunc(a / b) }[operator];
}

/** An assistant that suggests calls and a user that runs them. `sums` holds what the tool was really asked. */
export function calculatorPair(
  model: Model,
  isNested = false,
  isTerminationMsg: StopCondition = mentions("TERMINATE"),
) {
  const sums: Sum[] = [];
  const execute = (sum: Sum) => {
    sums.push(sum);
    return calculate(sum);
  };
  const about = { name: "calculator", description: "Does one operation on two integers." };
  const calculator = isNested
    ? tool({ ...about, parameters: Type.Object({ input: flat }), execute: ({ input }) => execute(input) })
    : tool({ ...about, parameters: flat, execute });
  const systemMessage = "Use the calculator for arithmetic. Then give the answer and say TERMINATE.";
  const assistant = new ConversableAgent({ name: "Assistant", systemMessage, model });
  const user = new ConversableAgent({ name: "User", isTerminationMsg });
  registerFunction(calculator, { caller: assistant, executor: user });
  return { assistant, user, sums };
}

/** Three solved sums. A model of 135M parameters calls a tool only after it has seen how. */
export function workedExamples(isNested = false): Message[] {
  const examples: [string, Sum][] = [
    ["plus", { a: 58, b: 204, operator: "+" }],
    ["times", { a: 126, b: 73, operator: "*" }],
    ["minus", { a: 940, b: 85, operator: "-" }],
  ];
  const asked = { from: "User", to: "Assistant" };
  const answered = { from: "Assistant", to: "User" };
  return examples.flatMap(([word, sum], index): Message[] => {
    const [id, name, content] = [`example_${index}`, "calculator", String(calculate(sum))];
    const args = isNested ? { input: sum } : sum;
    return [
      { ...asked, content: `What is ${sum.a} ${word} ${sum.b}?` },
      { ...answered, content: null, toolCalls: [{ type: "tool_call", id, name, args }] },
      { ...asked, content: null, toolResults: [{ toolCallId: id, name, content }] },
      { ...answered, content: `The answer is ${content}. TERMINATE` },
    ];
  });
}
