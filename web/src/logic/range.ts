// Arithmetic on time ranges.

import type { Range } from "../data/profile";

const SHORTEST = 1e-5;

export function span(range: Range): number {
  return range.to - range.from;
}

/** A range of this length from `from`, pushed back inside `bounds` where it sticks out. */
export function fitted(from: number, length: number, bounds: Range): Range {
  const fitting = Math.min(Math.max(length, SHORTEST), span(bounds));
  const start = Math.max(bounds.from, Math.min(from, bounds.to - fitting));
  return { from: start, to: start + fitting };
}

/** Moves a range by a fraction of its own length. */
export function shifted(range: Range, fraction: number, bounds: Range): Range {
  return fitted(range.from + span(range) * fraction, span(range), bounds);
}

/** Stretches a range by `factor`, keeping still the point that is `pivot` (0 to 1) of the way along it. */
export function scaled(range: Range, factor: number, pivot: number, bounds: Range): Range {
  return fitted(range.from + span(range) * pivot * (1 - factor), span(range) * factor, bounds);
}

/** The index of the first of the sorted `times` that is not before `time`. */
export function lowerBound(times: ArrayLike<number>, time: number): number {
  let low = 0;
  let high = times.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Round times at which to mark an axis, at most about `most` of them. */
export function ticks(range: Range, most: number): { step: number; times: number[] } {
  const rough = span(range) / Math.max(1, most);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const steps = rough > 10 ? [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400] : [];
  const step = [...steps, decade, 2 * decade, 5 * decade].find((size) => size >= rough) ?? 10 * decade;
  const times = [];
  for (let i = Math.ceil(range.from / step); i * step <= range.to; i++) times.push(i * step);
  return { step, times };
}
