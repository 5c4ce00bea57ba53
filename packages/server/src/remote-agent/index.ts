import { ConversableAgent, checkOptions, rules } from "#core";
import { remoteCall } from "./approval.ts";
import { RemoteModel } from "./model.ts";
import type { RemoteOptions } from "./remote.ts";

/** Where a remote agent is, and how your own agents know it. */
export type RemoteAgentOptions = RemoteOptions & {
  /** Tells a group's manager, or an agent that has this one as a tool, what it is for. */
  description?: string;
};

const httpUrl = rules.rule("an http:// or https:// URL, with any credentials in headers", (value) => {
  const url = URL.canParse(String(value)) ? new URL(String(value)) : undefined;
  return url !== undefined && /^https?:$/.test(url.protocol) && !url.username && !url.password;
});

const RULES = {
  name: rules.name,
  description: rules.text,
  url: httpUrl,
  headers: rules.either(rules.object, rules.callback),
  timeoutMs: rules.milliseconds(1),
};

/**
 * An agent on another server that speaks A2A, as an agent of your own: a chat's partner, a group's member or a tool.
 * Nothing is requested until it first has to reply. It needs the package `@a2a-js/sdk`.
 *
 * @example
 * const billing = remoteAgent({ name: "Billing", description: "Knows invoices.", url: "https://billing.example.com" });
 * const support = new ConversableAgent({ name: "Support", model, tools: [billing.asTool()] });
 */
export function remoteAgent(options: RemoteAgentOptions): ConversableAgent {
  checkOptions("remoteAgent()", options, RULES, ["name", "url"]);
  const { name, description } = options;
  // As a model, the remote streams, passes the hooks, counts against the budget and is recorded, as any other does.
  return new ConversableAgent({ name, description, model: new RemoteModel(options), tools: [remoteCall] });
}
