import { extname } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { pagesOf } from "./pdf.ts";
import { splitMarkdown, splitText } from "./split.ts";

export type FilePassage = { text: string; heading?: string; page?: number };
/** Throws an error whose message tells a person why the file cannot be read. */
type Reader = (bytes: Uint8Array) => Promise<FilePassage[]>;

const readMarkdown: Reader = async (bytes) => splitMarkdown(decode(bytes));
const readText: Reader = async (bytes) => splitText(decode(bytes)).map((text) => ({ text }));

const READERS: Record<string, Reader> = {
  ".md": readMarkdown,
  ".markdown": readMarkdown,
  ".mdx": readMarkdown,
  ".txt": readText,
  ".text": readText,
  ".rst": readText,
  ".pdf": readPdf,
};

export function readerFor(path: string): Reader | undefined {
  return READERS[extname(path).toLowerCase()];
}

function decode(bytes: Uint8Array): string {
  // UTF-16 with no byte order mark would pass for UTF-8.
  if (bytes.includes(0)) throw new Error("It has NUL bytes, as UTF-16 and binary files do. Save it as UTF-8 text.");
  try {
    // A colour code in a saved log would become part of the next word.
    return stripVTControlCharacters(new TextDecoder("utf-8", { fatal: true }).decode(bytes).normalize());
  } catch (cause) {
    throw new Error("It is not UTF-8 text. Save it as UTF-8.", { cause });
  }
}

async function readPdf(bytes: Uint8Array): Promise<FilePassage[]> {
  const passages = (await pagesOf(bytes)).flatMap((page, at) =>
    splitText(page).map((text) => ({ text, page: at + 1 })),
  );
  if (passages.length === 0) throw new Error("It has no text, so it may be a scan. Run it through OCR first.");
  return passages;
}
