import { type Model, modelFromEnv } from "conversable";
import { localModel } from "conversable/local";

export const isEndpointSet: boolean = ["OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"].some(
  (name) => process.env[name],
);

/** The endpoint that the OPENAI_* variables name, or else the embedded model. */
export async function configuredModel(options: { toolChoice?: { name: string } } = {}): Promise<Model> {
  if (isEndpointSet) return modelFromEnv(options);
  return localModel(options).catch((cause) => {
    const otherwise = "To use a server instead, set OPENAI_MODEL with OPENAI_API_KEY or OPENAI_BASE_URL.";
    throw new Error(`No model can be had. ${cause.message}\n${otherwise}`, { cause });
  });
}
