export { type RemoteAgentOptions, remoteAgent } from "./remote-agent/index.ts";
