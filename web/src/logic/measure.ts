// Adds up the selected samples on the stack tree.

import { type Labels, NANOSECONDS, type Range, ROOT, type Series } from "../data/profile";
import { lowerBound } from "./range";
import type { Shape } from "./shape";
import { splitLabel } from "./state";

/** A weight and the number of samples behind it. */
export interface Amount {
  weight: number;
  samples: number;
}

/** Amounts by node or by function. */
export interface Amounts {
  weight: Float64Array;
  samples: Float64Array;
}

export interface Measure {
  self: Amounts;
  total: Amounts;
}

/** What is being looked at, and what it is compared with, if anything. */
export interface Sides<T> {
  after: T;
  before: T | null;
}

export function mapSides<T, U>(sides: Sides<T>, convert: (side: T) => U): Sides<U> {
  return { after: convert(sides.after), before: sides.before === null ? null : convert(sides.before) };
}

export function newAmounts(length: number): Amounts {
  return { weight: new Float64Array(length), samples: new Float64Array(length) };
}

export function amountAt(amounts: Amounts | undefined, index: number): Amount {
  return { weight: amounts?.weight[index] ?? 0, samples: amounts?.samples[index] ?? 0 };
}

/** 1 for each label set that has all of `wanted` (each KEY=VALUE). */
export function matchingLabelSets(labelSets: Labels[], wanted: string[]): Uint8Array {
  const pairs = wanted.map(splitLabel);
  return Uint8Array.from(labelSets, (labels) => Number(pairs.every(([key, value]) => labels.get(key) === value)));
}

/** Whether the samples are whole waits, which begin at their time and last for their weight. */
function holdsWaits({ kind, unit, time }: Series): boolean {
  return time.length > 0 && unit === NANOSECONDS && ["wall", "offcpu", "lock", "io"].includes(kind);
}

/** The part of a wait that lies in `range`, as `--since` and `--until` cut it. */
function weightInside(series: Series, i: number, range: Range): number {
  const [time, weight] = [series.time[i], series.weight[i]];
  // A wall sample has an extent only when it stands for several, and any other only when it stands for one.
  if ((series.count[i] === 1) === (series.kind === "wall")) return time >= range.from ? weight : 0;
  return Math.min(weight, (Math.min(time + weight / 1e9, range.to) - Math.max(time, range.from)) * 1e9);
}

/** The first sample that may reach into `range`, and the one after the last. */
export function sampleBounds(series: Series, range: Range | null): [number, number] {
  if (!range || series.time.length === 0) return [0, series.node.length];
  return [holdsWaits(series) ? 0 : lowerBound(series.time, range.from), lowerBound(series.time, range.to)];
}

/** The hot loop of every change of range: an hour has millions of samples, so it touches only local arrays. */
function addSamples(to: Amounts, series: Series, labelSets: Uint8Array, first: number, end: number): void {
  const { node, labelSet, weight, count } = series;
  const { weight: weights, samples } = to;
  for (let i = first; i < end; i++) {
    if (labelSets[labelSet[i]] === 0) continue;
    weights[node[i]] += weight[i];
    samples[node[i]] += count[i];
  }
}

function addCutWaits(to: Amounts, series: Series, labelSets: Uint8Array, range: Range): void {
  const [first, end] = sampleBounds(series, range);
  for (let i = first; i < end; i++) {
    const inside = Math.round(weightInside(series, i, range));
    if (inside <= 0 || !labelSets[series.labelSet[i]]) continue;
    to.weight[series.node[i]] += inside;
    to.samples[series.node[i]] += Math.ceil((series.count[i] * inside) / series.weight[i]);
  }
}

export function measure(series: Series, shape: Shape, labelSets: Uint8Array, range: Range | null): Measure {
  const { parent, standIn } = shape;
  const self = newAmounts(parent.length);
  if (range && holdsWaits(series)) addCutWaits(self, series, labelSets, range);
  else addSamples(self, series, labelSets, ...sampleBounds(series, range));
  for (let node = 1; node < parent.length; node++) {
    if (standIn[node] === node) continue;
    self.weight[standIn[node]] += self.weight[node];
    self.samples[standIn[node]] += self.samples[node];
    self.weight[node] = self.samples[node] = 0;
  }
  const weight = self.weight.slice();
  const samples = self.samples.slice();
  for (let node = parent.length - 1; node > ROOT; node--) {
    if (weight[node] === 0) continue;
    weight[parent[node]] += weight[node];
    samples[parent[node]] += samples[node];
  }
  return { self, total: { weight, samples } };
}
