const EXTENSION = ".jsonl";
const MAX_LENGTH = 240;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/;

const percent = (text: string): string => Buffer.from(text).toString("hex").replace(/../g, "%$&");

/** A chat's file name. Any id stays inside the folder, and two ids never meet, even where names ignore case. */
export function fileNameOf(chatId: string): string {
  const name = String(chatId).replace(WINDOWS_DEVICE.test(chatId) ? /^./ : /[^a-z0-9_-]+/g, percent);
  if (name === "" || name.length > MAX_LENGTH || decodeURIComponent(name) !== chatId) {
    throw new TypeError(
      `The chat id ${JSON.stringify(String(chatId).slice(0, 40))} cannot name a file. Use 1 to 80 letters, digits or dashes.`,
    );
  }
  return name + EXTENSION;
}

/** The chat that a file holds, or nothing if the file is somebody else's. */
export function chatIdOf(fileName: string): string | undefined {
  try {
    const chatId = decodeURIComponent(fileName.slice(0, -EXTENSION.length));
    return fileNameOf(chatId) === fileName ? chatId : undefined;
  } catch {
    return undefined;
  }
}

export const lockOf = (journal: string): string => `${journal}.lock`;
