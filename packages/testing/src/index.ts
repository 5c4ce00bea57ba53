export type { ScriptedReply } from "./script.ts";
export { type ScriptedModel, scriptedModel } from "./scripted-model.ts";
export { storeContract } from "./store-contract.ts";
export { type StrictServer, strictServer } from "./strict-server.ts";
export type { WireRequest } from "./wire-rules.ts";
