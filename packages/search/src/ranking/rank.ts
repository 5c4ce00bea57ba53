// Scores are worked out here, and not by the engines, so that both rank alike and from one scope's statistics alone.
import type { Candidate } from "../engines/engine.ts";

export type Ranked = { body: string; score: number };

/** BM25's usual constants: how soon repeats of a term stop counting, and how much a long text is marked down. */
const K1 = 1.2;
const B = 0.75;
/** The keywords' share of a score. `npm run bench:tool-search` measures the result on sets of different kinds. */
const KEYWORD_SHARE = 0.6;
/** With no keyword, a cosine up to this is no match. */
const UNRELATED = 0.05;

/** Inverse document frequency. A term that no document has counts as the rarest. */
export function termWeight(frequency: number, total: number): number {
  const documents = Math.max(frequency, 1);
  return Math.log(1 + (Math.max(total - documents, 0) + 0.5) / (documents + 0.5));
}

/**
 * The best first. Keywords count by how much of the query they cover, so they decide a search for an exact name, and
 * leave a chatty question, most of whose words are nowhere, to the vectors.
 */
export function rank(candidates: Candidate[], weights: ReadonlyMap<string, number>): Ranked[] {
  const coverage = coverageOf(candidates, weights);
  const similarities = candidates.map(({ similarity }) => similarity ?? 0);
  // Each embedder has its own range of cosines, so they count by their place in this one.
  const least = Math.min(...similarities);
  const range = Math.max(...similarities) - least;
  return candidates
    .flatMap(({ body, similarity }, at) => {
      const keywords = coverage[at] ?? 0;
      if (similarity === null) return { body, score: keywords };
      if (keywords === 0 && similarity <= UNRELATED) return [];
      const meaning = range > 0 ? (similarity - least) / range : 1;
      return { body, score: KEYWORD_SHARE * keywords + (1 - KEYWORD_SHARE) * meaning };
    })
    .sort((a, b) => b.score - a.score);
}

/** BM25, scaled so that a text of average length with each term once gets 1. */
function coverageOf(candidates: Candidate[], weights: ReadonlyMap<string, number>): number[] {
  const texts = candidates.map(({ terms }) => terms.split(" "));
  const averageLength = texts.reduce((sum, terms) => sum + terms.length, 0) / texts.length;
  const whole = [...weights.values()].reduce((sum, weight) => sum + weight, 0);
  return texts.map((terms) => {
    const counts = new Map<string, number>();
    for (const term of terms) if (weights.has(term)) counts.set(term, (counts.get(term) ?? 0) + 1);
    const damping = K1 * (1 - B + (B * terms.length) / averageLength);
    let score = 0;
    for (const [term, count] of counts) score += ((weights.get(term) ?? 0) * count * (K1 + 1)) / (count + damping);
    return score && score / whole;
  });
}
