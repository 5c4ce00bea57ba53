// Turns text into terms: the words that keyword search compares. Both engines store these, so they match alike, and
// since a term holds only letters, digits and marks, no text can become an engine's query syntax.
// A change to `documentTerms` is a change of the stored format.
import { stemmer } from "stemmer";

/** Scripts that put no space between words, and Korean, which joins particles to them. */
const UNSPACED = "\\p{sc=Han}\\p{sc=Hira}\\p{sc=Kana}ー\\p{sc=Hang}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}\\p{sc=Mymr}";
const LETTER = "[\\p{L}\\p{N}\\p{M}]";
const RUNS = new RegExp(`((?:(?=${LETTER})[${UNSPACED}])+)|(?:(?![${UNSPACED}])${LETTER})+`, "gu");
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const CAMEL_CASE = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LONGEST_TERM = 64;
/** The two halves of a word that a line's end cuts, as in a PDF: at a hyphen, or anywhere in unspaced text. */
const CUT_WORDS = [
  /[-\u00ad\u2010]\n(?<=(\p{L}{1,64}).\n)(\p{Ll}{1,64})/gu,
  new RegExp(`\\n(?<=([${UNSPACED}])\\n)([${UNSPACED}])`, "gu"),
];

const STOP_WORDS = new Set(
  `a about am an and any are as at be been being but by can could d did do does for from had has have he her here him
  his how i if in into is it its just ll m me my of on or our please re s she should so some such t than that the their
  them then there these they this those to too us ve very was we were what when where which while who whom why will
  with would you your 的 了 是 在 吗 呢 我 你 和 有`.split(/\s+/),
);
const KOREAN_PARTICLE = /(?<=^.)(?:[은는이가을를에의도만과와로]|에서|에는|에게|으로|이랑|부터|까지)$/u;

function runsOf(text: string): IterableIterator<RegExpMatchArray> {
  const plain = text
    .normalize("NFKD")
    // Soft hyphens and joiners are invisible, and people search without accents.
    .replace(/[\u00ad\u2060]|\u200d|(?<=[\p{sc=Latn}\p{sc=Grek}])\p{M}+|\p{Variation_Selector}/gu, "")
    .normalize("NFC");
  return plain.matchAll(RUNS);
}

/** `getWeather` is found as itself and by its parts. */
function wordsOf(run: string): string[] {
  const lower = run.toLowerCase();
  const parts = lower === run ? [] : run.split(CAMEL_CASE);
  return parts.length > 1 ? [lower, ...parts.map((part) => part.toLowerCase())] : [lower];
}

/** A name from code as words, which is how an embedder understands it. */
export function splitName(name: string): string {
  return name.split(CAMEL_CASE).join(" ").replace(/[_-]+/g, " ");
}

export const isUnspaced = (term: string): boolean => STARTS_UNSPACED.test(term);

function stem(word: string): string {
  const short = word.length > LONGEST_TERM ? word.slice(0, LONGEST_TERM).toWellFormed() : word;
  return /^[a-z]+$/.test(short) ? stemmer(short) : short;
}

function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, at) => characters[at] + character);
}

/** Every term of a text, repeats included. Unspaced text gives each character and each pair of neighbours. */
export function documentTerms(text: string): string[] {
  // The halves count too, since the hyphen may be the word's own.
  const mended = CUT_WORDS.flatMap((cut) => Array.from(text.matchAll(cut), ([, start, end]) => `${start}${end}`));
  return [...runsOf([text, ...mended].join(" "))].flatMap(([run, unspaced]) =>
    unspaced ? [...run, ...pairsOf(run)] : wordsOf(run).map(stem),
  );
}

/** The distinct terms to look for. Words such as "the" count only if there is nothing else. */
export function queryTerms(query: string): string[] {
  const words = [...runsOf(query)].flatMap(([run, unspaced]) =>
    unspaced ? [...pairsOf(run), ...oneCharacterWords(run)] : wordsOf(run),
  );
  const telling = words.filter((word) => !STOP_WORDS.has(word));
  return [...new Set((telling.length > 0 ? telling : words).map(stem))];
}

let segmenter: Intl.Segmenter | undefined;

/** A lone character would match far too much, unless it is a word of its own, such as 猫, or 집 in 집에서. */
function oneCharacterWords(run: string): string[] {
  segmenter ??= new Intl.Segmenter("zh", { granularity: "word" });
  const words = Array.from(segmenter.segment(run), ({ segment }) => segment.replace(KOREAN_PARTICLE, ""));
  return words.filter((word) => [...word].length === 1);
}
