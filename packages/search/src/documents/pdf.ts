import { createRequire } from "node:module";
import { dirname } from "node:path";
import { isRecord, loadOptional, messageOf } from "#core";

/** The text of each page of a PDF. */
export async function pagesOf(bytes: Uint8Array): Promise<string[]> {
  // The latest versions do not run on Node 20.
  const pdfjs = await loadOptional("Reading a PDF", "pdfjs-dist@4", () => import("pdfjs-dist/legacy/build/pdf.mjs"));
  const installed = dirname(createRequire(import.meta.url).resolve("pdfjs-dist/package.json"));
  const loading = pdfjs.getDocument({
    // It refuses a Buffer.
    data: new Uint8Array(bytes),
    // Without these tables, much Chinese, Japanese and Korean text would be left out.
    cMapUrl: `${installed}/cmaps/`,
    isEvalSupported: false,
    verbosity: pdfjs.VerbosityLevel.ERRORS,
  });
  try {
    const pdf = await loading.promise;
    const pages: string[] = [];
    for (let number = 1; number <= pdf.numPages; number++) {
      const { items } = await (await pdf.getPage(number)).getTextContent();
      pages.push(items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join(""));
    }
    return pages;
  } catch (cause) {
    const isLocked = isRecord(cause) && cause.name === "PasswordException";
    const fault = isLocked ? "It has a password. Save a copy without one." : `It is damaged: ${messageOf(cause)}`;
    throw new Error(fault, { cause });
  } finally {
    await loading.destroy();
  }
}
