// A search has two stages: the engine picks candidates by keyword and by vector, and `rank` orders them.
import type { Engine } from "../engines/engine.ts";
import { type Ranked, rank, termWeight } from "./rank.ts";
import { isUnspaced } from "./terms.ts";

/** From each of the two kinds of search. */
const CANDIDATES = 100;
/** Terms are counted up to this many documents, and the rarest that stay within it are searched in full. */
const COMMON = 10_000;
/** This many common terms help to order the documents that have a rare one. */
const TIE_BREAKERS = 3;
/** Up to this many numbers in all, a scope's vectors are compared in full: about 20,000 of 384 dimensions. */
const MOST_NUMBERS_COMPARED = 8_000_000;
/** Above that, this many vectors for each candidate are. */
const SHORTLIST = 5;

type Query = { terms: string[]; vector?: Float32Array; limit: number };
type Counted = { term: string; frequency: number; weight: number };

export async function retrieve(engine: Engine, scope: string, { terms, vector, limit }: Query): Promise<Ranked[]> {
  const wanted = Math.max(CANDIDATES, limit);
  const [total, frequencies] = await Promise.all([engine.count(scope), engine.frequencies(scope, terms, COMMON + 1)]);
  const counted = terms.flatMap((term, at) => {
    const frequency = frequencies[at] ?? 0;
    // A pair of characters that is nowhere most likely spans two words, so it is no part of the query to cover.
    if (frequency === 0 && isUnspaced(term)) return [];
    // A term that was not counted to the end is somewhere between the limit and everywhere.
    return {
      term,
      frequency,
      weight: termWeight(frequency > COMMON ? Math.sqrt(frequency * total) : frequency, total),
    };
  });
  const weights = new Map(counted.map(({ term, weight }) => [term, weight]));
  const match = (groups: string[][]) => engine.match(scope, { groups, weights }, wanted);
  const shortlist = total * (vector?.length ?? 0) > MOST_NUMBERS_COMPARED ? wanted * SHORTLIST : undefined;
  const keys = await Promise.all([
    matchTerms(counted, limit, match),
    vector ? engine.nearest(scope, vector, wanted, shortlist) : [],
  ]);
  return rank(await engine.read(scope, keys.flat(), vector), weights).slice(0, limit);
}

/** Ranking every document that has a common term is slow, so those terms are searched only where they could decide. */
async function matchTerms(
  counted: Counted[],
  limit: number,
  match: (groups: string[][]) => Promise<number[]>,
): Promise<number[]> {
  const rare: string[] = [];
  const common: string[] = [];
  // The rare terms alone give `limit` documents a score of `toBeat`, and the common ones can give `commonWeight`.
  let [matches, toBeat, commonWeight] = [0, 0, 0];
  for (const { term, frequency, weight } of counted.toSorted((a, b) => a.frequency - b.frequency)) {
    if (frequency === 0) continue;
    matches += frequency;
    (matches > COMMON ? common : rare).push(term);
    if (matches > COMMON) commonWeight += weight;
    else if (frequency >= limit) toBeat ||= weight;
  }
  if (common.length === 0) return rare.length > 0 ? match([rare]) : [];
  const withRare = rare.length > 0 ? await match([rare, [...rare, ...common.slice(0, TIE_BREAKERS)]]) : [];
  if (commonWeight <= toBeat) return withRare;
  const keys = [...new Set([...withRare, ...(await match(common.map((term) => [term])))])];
  return keys.length >= limit ? keys : [...keys, ...(await match([common]))];
}
