// Lays out one thread's stacks in time order. It looks at one sample a pixel, so an hour costs what a second does.

import { NANOSECONDS, type Nodes, type Range, ROOT, type Series } from "../data/profile";
import type { Box } from "./layout";
import { lowerBound, span } from "./range";
import type { Shape } from "./shape";

export interface ChartBox extends Box {
  node: number;
}

/** One thread's samples, each standing for the time from `start` to `end`. */
export interface Track {
  samples: Int32Array;
  start: Float64Array;
  end: Float64Array;
}

/** Timers drift, so a sample reaches the next one when that comes within this many of its own lengths. */
const LONGEST_REACH = 2;

function typicalGap(times: Float64Array): number {
  const stride = Math.max(1, Math.floor(times.length / 1000));
  const gaps = [];
  for (let i = 1; i < times.length; i += stride) if (times[i] > times[i - 1]) gaps.push(times[i] - times[i - 1]);
  return gaps.sort((a, b) => a - b)[gaps.length >> 1] ?? 0.001;
}

export function buildTrack(series: Series, samples: Int32Array): Track {
  const start = new Float64Array(samples.length);
  for (let i = 0; i < samples.length; i++) start[i] = series.time[samples[i]];
  const gap = typicalGap(start);
  const end = start.map((time, i) => {
    const length = series.unit === NANOSECONDS ? series.weight[samples[i]] / 1e9 : gap;
    return i + 1 < start.length && start[i + 1] - time <= LONGEST_REACH * length ? start[i + 1] : time + length;
  });
  return { samples, start, end };
}

/** A sample that is under way between `from` and `to`, as an index into the series, or -1. */
function sampleDuring(track: Track, from: number, to: number): number {
  const last = lowerBound(track.start, to) - 1;
  return last >= 0 && track.end[last] > from ? track.samples[last] : -1;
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

export function layOutTrack(source: ChartSource, track: Track, range: Range, width: number): ChartBox[] {
  const { nodes, shape, series, labelSets } = source;
  const boxes: ChartBox[] = [];
  const open: ChartBox[] = [];
  const step = span(range) / width;
  for (let x = 0; x < width; x++) {
    const sample = sampleDuring(track, range.from + x * step, range.from + (x + 1) * step);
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
