// Lays out one thread's stacks in time order. It looks at one sample a pixel, so an hour costs what a second does.

import { NANOSECONDS, type Nodes, type Range, ROOT, type Series } from "../data/profile";
import type { Box } from "./layout";
import { lowerBound, span } from "./range";
import type { Shape } from "./shape";

export interface ChartBox extends Box {
  node: number;
}

/** Timers drift, so a sample reaches the next one when that comes within this many of its own lengths. */
const LONGEST_REACH = 2;
const GAPS_SAMPLED = 200;

function typicalGap({ time }: Series, samples: Int32Array): number {
  const gaps = [];
  for (let i = 1; i < samples.length; i += Math.ceil(samples.length / GAPS_SAMPLED)) {
    if (time[samples[i]] > time[samples[i - 1]]) gaps.push(time[samples[i]] - time[samples[i - 1]]);
  }
  return gaps.sort((a, b) => a - b).at(gaps.length >> 1) ?? 0.001;
}

/** Makes a function that finds one of `samples` that is under way between two times, or gives -1. */
function sampleFinder(series: Series, samples: Int32Array): (from: number, to: number) => number {
  const gap = series.unit === NANOSECONDS ? 0 : typicalGap(series, samples);
  return (from, to) => {
    const next = lowerBound(samples, lowerBound(series.time, to));
    if (next === 0) return -1;
    const sample = samples[next - 1];
    const length = gap || series.weight[sample] / 1e9;
    const reachesNext =
      next < samples.length && series.time[samples[next]] - series.time[sample] <= LONGEST_REACH * length;
    return reachesNext || series.time[sample] + length > from ? sample : -1;
  };
}

function stackOf(shape: Shape, leaf: number): number[] {
  const stack = [];
  for (let node = shape.standIn[leaf]; node !== ROOT; node = shape.parent[node]) stack.push(node);
  return stack.reverse();
}

export interface ChartSource {
  nodes: Nodes;
  shape: Shape;
  series: Series;
  labelSets: Uint8Array;
}

/** `samples` are the thread's, as indexes into the series. */
export function layOutThread(source: ChartSource, samples: Int32Array, range: Range, width: number): ChartBox[] {
  const { nodes, shape, series, labelSets } = source;
  const boxes: ChartBox[] = [];
  const open: ChartBox[] = [];
  const sampleDuring = sampleFinder(series, samples);
  const step = span(range) / width;
  for (let x = 0; x < width; x++) {
    const sample = sampleDuring(range.from + x * step, range.from + (x + 1) * step);
    const stack = sample >= 0 && labelSets[series.labelSet[sample]] ? stackOf(shape, series.node[sample]) : [];
    let row = 0;
    for (; row < Math.min(open.length, stack.length) && nodes.fn[open[row].node] === nodes.fn[stack[row]]; row++) {
      open[row].width++;
    }
    open.length = row;
    for (; row < stack.length; row++) {
      open.push({ x, width: 1, row, node: stack[row] });
      boxes.push(open[row]);
    }
  }
  return boxes;
}
