// Weight over time, for the timeline and the heat map.

import { type MemoryReading, NANOSECONDS, type Range, type Series } from "../data/profile";
import { sampleBounds } from "./measure";
import { span } from "./range";

/** A sample that covers less of a bin than this is not worth sharing between two. */
const NEGLIGIBLE_LENGTH = 0.01;

export interface Bins {
  range: Range;
  count: number;
}

/**
 * Adds each selected sample to the histogram `layerOf` names for it (none when negative). Time spent blocked is
 * spread over the bins that it covers, since one such sample can last for seconds.
 */
export function histograms(series: Series, bins: Bins, layers: number, layerOf: (i: number) => number): Float64Array[] {
  const result = Array.from({ length: layers }, () => new Float64Array(bins.count));
  const perSecond = bins.count / span(bins.range);
  const [first, end] = sampleBounds(series, bins.range);
  const binsPerWeight = series.unit === NANOSECONDS ? perSecond / 1e9 : 0;
  const isOneWait = series.kind === "wall";
  for (let i = first; i < end; i++) {
    const layer = layerOf(i);
    if (layer < 0) continue;
    const start = (series.time[i] - bins.range.from) * perSecond;
    const length = (series.weight[i] / (isOneWait ? 1 : series.count[i])) * binsPerWeight;
    if ((length > NEGLIGIBLE_LENGTH || start < 0) && Number.isFinite(length))
      spread(result[layer], start, length, series.weight[i]);
    else result[layer][Math.floor(start)] += series.weight[i];
  }
  return result;
}

function spread(histogram: Float64Array, start: number, length: number, weight: number): void {
  const end = Math.min(start + length, histogram.length);
  for (let bin = Math.max(0, Math.floor(start)); bin < end; bin++) {
    histogram[bin] += (weight * (Math.min(end, bin + 1) - Math.max(start, bin))) / length;
  }
}

export function largest(values: ArrayLike<number>): number {
  let most = 0;
  for (let i = 0; i < values.length; i++) most = Math.max(most, values[i]);
  return most;
}

/** A process that has not reported for this long has ended. */
const STALE_SECONDS = 2.5;

/** All processes' resident memory together, at each reading. */
export function totalMemory(readings: MemoryReading[]): { time: number; bytes: number }[] {
  const latest = new Map<number, MemoryReading>();
  let bytes = 0;
  return readings.map((reading) => {
    bytes += reading.bytes - (latest.get(reading.pid)?.bytes ?? 0);
    // A map keeps the order of insertion, so deleting first leaves the oldest readings in front.
    latest.delete(reading.pid);
    latest.set(reading.pid, reading);
    for (const oldest of latest.values()) {
      if (reading.time - oldest.time < STALE_SECONDS) break;
      bytes -= oldest.bytes;
      latest.delete(oldest.pid);
    }
    return { time: reading.time, bytes };
  });
}
