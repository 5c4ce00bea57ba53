// Each protocol's official package, loaded only by the code that needs it. A bundler fails on a package that is not
// installed unless its import stands in a try block, so each has its own.
import { loadOptional } from "#core";

export type AiSdk = typeof import("ai");
export type AgUiSchemas = typeof import("@ag-ui/core/schemas");
export type A2aSdk = typeof import("@a2a-js/sdk") &
  typeof import("@a2a-js/sdk/server") &
  typeof import("@a2a-js/sdk/errors");
export type McpSdk = typeof import("@modelcontextprotocol/server");

const explainMissing = (feature: string, packages: string, error: unknown): Promise<never> =>
  loadOptional(feature, packages, () => Promise.reject(error));

export async function loadAiSdk(): Promise<AiSdk> {
  try {
    return await import("ai");
  } catch (error) {
    return explainMissing("uiHandler()", "ai zod", error);
  }
}

export async function loadAgUiSchemas(): Promise<AgUiSchemas> {
  try {
    return await import("@ag-ui/core/schemas");
  } catch (error) {
    return explainMissing("agUiHandler()", "@ag-ui/core zod", error);
  }
}

export async function loadA2aSdk(): Promise<A2aSdk> {
  try {
    return {
      ...(await import("@a2a-js/sdk")),
      ...(await import("@a2a-js/sdk/server")),
      ...(await import("@a2a-js/sdk/errors")),
    };
  } catch (error) {
    return explainMissing("a2aHandler()", "@a2a-js/sdk", error);
  }
}

export async function loadMcpSdk(): Promise<McpSdk> {
  try {
    return await import("@modelcontextprotocol/server");
  } catch (error) {
    return explainMissing("mcpHandler()", "@modelcontextprotocol/server", error);
  }
}

export async function loadA2aClient(): Promise<[typeof import("@a2a-js/sdk"), typeof import("@a2a-js/sdk/client")]> {
  try {
    return [await import("@a2a-js/sdk"), await import("@a2a-js/sdk/client")];
  } catch (error) {
    return explainMissing("remoteAgent()", "@a2a-js/sdk", error);
  }
}
