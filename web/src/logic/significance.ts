// Whether a change is more than sampling noise. This is the test in src/analyze/diff.c, which explains it; the page
// needs it too, for ranges that the user drags.

import type { Amount, Amounts } from "./measure";

const SMALLEST_CHANGE = 0.05;
const FEWEST_TESTED_SAMPLES = 9;
const EXACT_RESOLUTION = 1e6;

export interface Comparison {
  /** What the earlier side is multiplied by: 1, or the ratio of the totals when shares are compared. */
  scale: number;
  /** How many standard errors a change must pass. */
  threshold: number;
  /** What one sample typically weighs on each side. */
  beforeUnit: number;
  afterUnit: number;
}

/** `before` and `after` are the functions' own amounts. */
export function comparison(before: Amounts, after: Amounts, normalize: boolean): Comparison {
  const sum = (values: Float64Array): number => values.reduce((total, value) => total + value, 0);
  const unit = (side: Amounts): number => sum(side.weight) / (sum(side.samples) || EXACT_RESOLUTION);
  const tested = before.samples.filter((samples, fn) => samples + after.samples[fn] >= FEWEST_TESTED_SAMPLES).length;
  const [beforeTotal, afterTotal] = [sum(before.weight), sum(after.weight)];
  return {
    scale: normalize && beforeTotal > 0 && afterTotal > 0 ? afterTotal / beforeTotal : 1,
    threshold: Math.sqrt(9 + 2 * Math.log(Math.max(1, tested / 4))),
    beforeUnit: unit(before),
    afterUnit: unit(after),
  };
}

export function isSignificant(test: Comparison, before: Amount, after: Amount): boolean {
  const earlier = before.weight * test.scale;
  const change = Math.abs(after.weight - earlier);
  if (change === 0 || change < SMALLEST_CHANGE * earlier) return false;
  const unit = (side: Amount, typical: number): number => (side.samples > 0 ? side.weight / side.samples : typical);
  const units = unit(before, test.beforeUnit) * test.scale + unit(after, test.afterUnit);
  return change > test.threshold * Math.sqrt(((earlier + after.weight) / 2) * units);
}

/** From -1 (vanished) to 1 (new); 0 when the change is within the noise. */
export function changeStrength(test: Comparison, before: Amount, after: Amount): number {
  if (!isSignificant(test, before, after)) return 0;
  const earlier = before.weight * test.scale;
  return (after.weight - earlier) / Math.max(after.weight, earlier);
}
