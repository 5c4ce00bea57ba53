// Answers a question from a folder of documents, and names its source. Arguments: [question] [folder]
import { ConversableAgent } from "conversable";
import { fileIndex, localEmbedder, openaiEmbedder } from "conversable/search";
import { configuredModel } from "./model.ts";

const [question = "Which environment variable sets a mirror for model downloads?", folder = "docs"] =
  process.argv.slice(2);
const { EMBEDDING_MODEL, INDEX_FOLDER = ".cache/docs-index" } = process.env;

const embedder = EMBEDDING_MODEL ? await openaiEmbedder({ model: EMBEDDING_MODEL }) : await localEmbedder();
const index = await fileIndex(INDEX_FOLDER, { embedder });
try {
  // The first run embeds every file. Later ones take only what has changed.
  await index.addFolder(folder);

  const librarian = new ConversableAgent({
    name: "Librarian",
    model: await configuredModel(),
    systemMessage:
      "You know nothing yourself, so always call search_documents first. Then answer in one or two sentences, " +
      'and end with "Source:" and the source of the passage that you used.',
    tools: [index.asTool({ limit: 3 })],
    maxConsecutiveAutoReply: 4,
  });
  await librarian.run(question, { silent: false });
} finally {
  await index.close();
}
