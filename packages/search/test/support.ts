import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileIndex } from "conversable/search";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../../core/test/process.ts";

const TOPICS = [/cat|kitten|pet/i, /tea|drink|beverage/i, /car|vehicle/i, /rain|weather/i];

/** An embedder that knows four topics, and keeps the texts that it was given. */
export function topicEmbedder(id = "topics") {
  const texts = [];
  const vectorOf = (text) => {
    const topics = TOPICS.map((topic) => Number(topic.test(text)));
    return [...topics, 0, 0, 0, 0];
  };
  return {
    id,
    texts,
    async embed(given) {
      texts.push(...given);
      return given.map(vectorOf);
    },
  };
}

export async function closing(opening) {
  const index = await opening;
  onTestFinished(() => index.close());
  return index;
}

export const newIndex = (options?) => closing(fileIndex(scratchFolder(), options));
export const idsOf = async (results) => (await results).map(({ id }) => id);
export const documentsOf = (texts, scope?) => Object.entries(texts).map(([id, text]) => ({ id, text, scope }));
export const call = (name, args = {}) => ({ toolCalls: [{ name, args }] });

export function folderWith(files, folder = scratchFolder()) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** A PDF with one line of text on each page. */
export function pdfOf(...pages) {
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, at) => `${4 + 2 * at} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ...pages.flatMap((text, at) => {
      const stream = `BT /F1 12 Tf 72 720 Td (${text}) Tj ET`;
      const resources = "/MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>";
      return [
        `<< /Type /Page /Parent 2 0 R ${resources} /Contents ${5 + 2 * at} 0 R >>`,
        `<< /Length ${stream.length} >>\nstream\n${stream}\nendstream`,
      ];
    }),
  ];
  let pdf = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [at, object] of objects.entries()) {
    table += `${String(pdf.length).padStart(10, "0")} 00000 n \n`;
    pdf += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${pdf}${table}trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${pdf.length}\n%%EOF\n`;
}
