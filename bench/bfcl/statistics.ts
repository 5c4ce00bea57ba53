export type Estimate = { value: number; low: number; high: number };

const Z_95 = 1.959964;

/** The share of successes, with Wilson's 95% interval. */
export function share(outcomes: boolean[]): Estimate {
  const n = outcomes.length;
  const value = outcomes.filter(Boolean).length / n;
  const pull = Z_95 ** 2 / n;
  const centre = (value + pull / 2) / (1 + pull);
  const reach = (Z_95 * Math.sqrt((value * (1 - value) + pull / 4) / n)) / (1 + pull);
  return { value, low: Math.max(0, centre - reach), high: Math.min(1, centre + reach) };
}

/** How much more often `ours` is right than `theirs` on the same cases, with Agresti and Min's 95% interval. */
export function pairedGain(ours: boolean[], theirs: boolean[]): Estimate & { won: number; lost: number } {
  const won = ours.filter((isRight, at) => isRight && !theirs[at]).length;
  const lost = ours.filter((isRight, at) => !isRight && theirs[at]).length;
  // Half a case is added to each of the four outcomes, so that few disagreements do not pass for certainty.
  const n = ours.length + 2;
  const centre = (won - lost) / n;
  const reach = (Z_95 * Math.sqrt(won + lost + 1 - (won - lost) ** 2 / n)) / n;
  const [low, high] = [Math.max(-1, centre - reach), Math.min(1, centre + reach)];
  return { value: (won - lost) / ours.length, low, high, won, lost };
}
