// The rows of the timeline: activity, the runtime's events, memory, and each thread.

import type { RuntimeEvent } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { FRAME_KINDS, kindColor, SLOWER } from "../logic/colors";
import { formatAmount, formatBytes, formatCount, formatOffset, formatSeconds } from "../logic/format";
import { histograms, largest, totalMemory } from "../logic/histogram";
import { MATCH_COLOR } from "../logic/paint";
import { lowerBound, span } from "../logic/range";
import type { Axis } from "./axis";
import { cssColor } from "./dom";

export interface Lane {
  name: string;
  height: number;
  /** The filter that a click on the name applies. */
  label?: string;
  /** Paints between y = 0 and `height`. */
  paint: (context: CanvasRenderingContext2D) => void;
  /** Rows for the tooltip at `x`. */
  describe: (x: number) => string[][];
}

const BIN_WIDTH = 3;
const MOST_THREADS = 40;
const OTHER_EVENTS = "events";
const EVENT_COLORS = new Map([
  ["gc", kindColor("gc")],
  ["compile", kindColor("compiler")],
  ["deopt", SLOWER],
]);

/** Bins hold several samples each, or a short recording would look like a comb. */
function binCount({ series, profile }: Analysis, axis: Axis): number {
  const samplesInSight = (series.node.length * span(axis.range)) / profile.duration;
  return Math.max(1, Math.floor(Math.min(axis.width / BIN_WIDTH, Math.max(20, samplesInSight / 8))));
}

function stackedLane(analysis: Analysis, axis: Axis, layers: Float64Array[], colors: string[], height: number) {
  const sums = layers[0].map((_, bin) => layers.reduce((sum, layer) => sum + layer[bin], 0));
  const binWidth = axis.width / sums.length;
  const paint = (context: CanvasRenderingContext2D, peak = largest(sums)): void => {
    const tops = sums.map(() => height);
    layers.forEach((layer, index) => {
      context.fillStyle = colors[index];
      layer.forEach((weight, bin) => {
        if (weight === 0) return;
        const size = (weight / peak) * (height - 2);
        const left = Math.round(axis.left + bin * binWidth);
        context.fillRect(left, (tops[bin] -= size), Math.round(axis.left + (bin + 1) * binWidth) - left, size);
      });
    });
  };
  const describe = (x: number): string[][] => {
    const perSecond = ((sums.at(Math.floor((x - axis.left) / binWidth)) ?? 0) * sums.length) / span(axis.range);
    return [["Rate", `${formatAmount(perSecond, analysis.series.unit)} a second`]];
  };
  return { height, paint, describe, peak: largest(sums) };
}

/** Stacked by the kind of the running function, or during a search by whether the stack matches. */
function activityLane(analysis: Analysis, axis: Axis): Lane {
  const { series, labelSets, search, profile, shape } = analysis;
  const kinds = [...FRAME_KINDS.keys()];
  const layerOfFunction = Uint8Array.from(profile.functions.kind, (kind) => Math.max(0, kinds.indexOf(kind)));
  const layerOfNode = (node: number): number =>
    search ? 1 - search.inCallers[shape.standIn[node]] : layerOfFunction[profile.nodes.fn[node]];
  const colors = search ? [MATCH_COLOR, cssColor("faint")] : kinds.map(kindColor);
  const layers = histograms(series, { range: axis.range, count: binCount(analysis, axis) }, colors.length, (i) =>
    labelSets[series.labelSet[i]] ? layerOfNode(series.node[i]) : -1,
  );
  return { name: series.kind, ...stackedLane(analysis, axis, layers, colors, 44) };
}

function threadLanes(analysis: Analysis, axis: Axis): Lane[] {
  const { series, labelSets } = analysis;
  const threads = analysis.visibleThreads.slice(0, MOST_THREADS);
  const laneOf = new Int32Array(labelSets.length).fill(-1);
  threads.forEach((thread, lane) => thread.labelSets.forEach((set) => (laneOf[set] = labelSets[set] ? lane : -1)));
  const bins = { range: axis.range, count: binCount(analysis, axis) };
  const layers = histograms(series, bins, threads.length, (i) => laneOf[series.labelSet[i]]);
  const lanes = layers.map((layer) => stackedLane(analysis, axis, [layer], [cssColor("accent")], 15));
  const peak = largest(lanes.map((lane) => lane.peak));
  return lanes.map((lane, i) => ({
    ...lane,
    name: threads[i].name,
    label: threads[i].label,
    paint: (context) => lane.paint(context, peak),
  }));
}

function eventLane(axis: Axis, type: string, events: RuntimeEvent[]): Lane {
  const extent = (event: RuntimeEvent): [number, number] => {
    const left = axis.xOf(event.time);
    return [left, Math.max(left + 1, axis.xOf(event.time + event.duration))];
  };
  const paint = (context: CanvasRenderingContext2D): void => {
    context.fillStyle = EVENT_COLORS.get(type) ?? cssColor("muted");
    let painted = axis.left;
    for (const [left, right] of events.map(extent)) {
      if (right > painted) context.fillRect(Math.max(left, painted), 2, right - Math.max(left, painted), 9);
      painted = Math.max(painted, right);
    }
  };
  const describe = (x: number): string[][] => {
    const near = events.filter((event) => extent(event)[0] - 3 <= x && x <= extent(event)[1] + 3);
    const rows = near
      .sort((a, b) => b.duration - a.duration)
      .slice(0, 5)
      .map((event) => {
        const duration = event.duration > 0 ? formatSeconds(event.duration) : "";
        return [
          formatOffset(event.time, 0.001),
          duration,
          type === OTHER_EVENTS ? `${event.type}: ${event.detail}` : event.detail,
        ];
      });
    return near.length > rows.length ? [...rows, [`and ${near.length - rows.length} shorter`]] : rows;
  };
  return { name: `${type} × ${formatCount(events.length)}`, height: 13, paint, describe };
}

function memoryLane(axis: Axis, points: { time: number; bytes: number }[]): Lane {
  const height = 24;
  const peak = largest(points.map((point) => point.bytes));
  const times = points.map((point) => point.time);
  const bytesAt = (x: number): number => points[Math.max(0, lowerBound(times, axis.timeAt(x)) - 1)].bytes;
  const paint = (context: CanvasRenderingContext2D): void => {
    context.strokeStyle = cssColor("accent");
    context.lineWidth = 1.5;
    context.beginPath();
    for (const { time, bytes } of points) context.lineTo(axis.xOf(time), height - 1 - (bytes / peak) * (height - 4));
    context.stroke();
    context.clearRect(0, 0, axis.left, height);
  };
  return {
    name: `memory ≤ ${formatBytes(peak)}`,
    height,
    paint,
    describe: (x) => [["Resident", formatBytes(bytesAt(x))]],
  };
}

/** Events and memory belong to processes, so they follow the filters through the selected samples' pids. */
function processFilter({ profile, labelSets, state }: Analysis): (item: { pid: number }) => boolean {
  const pids = new Set(profile.labelSets.filter((_, i) => labelSets[i]).map((labels) => Number(labels.get("pid"))));
  return ({ pid }) => state.labels.length === 0 || pid === 0 || pids.has(pid) || pids.has(NaN);
}

export function buildLanes(analysis: Analysis, axis: Axis): Lane[] {
  const selected = processFilter(analysis);
  const events = analysis.profile.events.filter(selected);
  const laneOf = ({ type }: RuntimeEvent): string => (EVENT_COLORS.has(type) ? type : OTHER_EVENTS);
  const types = [...EVENT_COLORS.keys(), OTHER_EVENTS]
    .map((type) => [type, events.filter((event) => laneOf(event) === type)] as const)
    .filter(([, own]) => own.length > 0);
  const memory = totalMemory(analysis.profile.memory.filter(selected));
  return [
    activityLane(analysis, axis),
    ...types.map(([type, events]) => eventLane(axis, type, events)),
    ...(memory.length > 1 ? [memoryLane(axis, memory)] : []),
    ...(analysis.state.threads ? threadLanes(analysis, axis) : []),
  ];
}
