// Answers a question from a folder of documents, and names its source. Arguments: [question] [folder]
import { ConversableAgent } from "conversable";
import { fileIndex, localEmbedder, openaiEmbedder } from "conversable/search";
import { configuredModel } from "./model.ts";

const [question = "Which program must be installed for the sandbox of processExecutor?", folder = "docs"] =
  process.argv.slice(2);
const { EMBEDDING_MODEL, INDEX_FOLDER = ".cache/docs-index" } = process.env;

const embedder = EMBEDDING_MODEL ? await openaiEmbedder({ model: EMBEDDING_MODEL }) : await localEmbedder();
const index = await fileIndex(INDEX_FOLDER, { embedder });
try {
  // The first run embeds every file. Later ones take only what has changed.
  await index.addFolder(folder);

  const librarian = new ConversableAgent({
    name: "Librarian",
    // Left to itself, a small model answers without looking. The choice is lifted once it has the passages.
    model: await configuredModel({ toolChoice: { name: "search_documents" } }),
    systemMessage: "Search the documents once. Then answer briefly, from the passages alone.",
    tools: [index.asTool({ limit: 3 })],
    maxConsecutiveAutoReply: 4,
  });
  await librarian.run(`${question}\nEnd your answer with "Source:" and the file that says so.`, { silent: false });
} finally {
  await index.close();
}
