// Transcripts and questions share one screen. A question must stay the last thing on it until it is answered.

/** What is to be printed once the open question is answered. Undefined while there is none. */
let held: (() => void)[] | undefined;

/** For each transcript that is in the middle of a streamed text, what ends its line and prints all that it holds back. */
export const unfinished: Set<() => void> = new Set();

export function printUnlessAsking(print: () => void): void {
  if (held) held.push(print);
  else print();
}

/** Only one question may be open at a time. */
export async function withScreen<T>(ask: () => Promise<T>): Promise<T> {
  // What the question is about may still be waiting behind another branch's text.
  for (const flush of unfinished) flush();
  unfinished.clear();
  const prints: (() => void)[] = [];
  held = prints;
  try {
    return await ask();
  } finally {
    held = undefined;
    for (const print of prints) print();
  }
}
