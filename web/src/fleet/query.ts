// What the pickers of `wick serve` have chosen, and the requests that follow from it.

import type { Range } from "../data/profile";
import { formatRange, parseRange, splitLabel, withLabel } from "../logic/state";

export interface Query {
  event: string;
  /** The length of the period shown in the chart, in seconds, and its end in Unix seconds; 0 means now. */
  length: number;
  end: number;
  labels: string[];
  /** Parts of the period, in Unix seconds: the one that is profiled, and one to compare it with. */
  range: Range | null;
  baseline: Range | null;
  /** KEY=VALUE: compare with the samples that have this value instead. */
  baseLabel: string;
}

const DEFAULT_LENGTH = 3600;
const POINTS = 180;
/** Agents upload every 10 s, so a finer step would show only that rhythm. */
const STEPS = [10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];

export function parseQuery(text: string): Query {
  const query = new URLSearchParams(text);
  const seconds = (key: string): number => Math.max(0, Number(query.get(key)) || 0);
  return {
    event: query.get("event") ?? "",
    length: seconds("length") || DEFAULT_LENGTH,
    end: seconds("end"),
    labels: query.getAll("label").filter((label) => label.includes("=")),
    range: parseRange(query.get("range")),
    baseline: parseRange(query.get("baseline")),
    baseLabel: query.get("base")?.includes("=") ? (query.get("base") ?? "") : "",
  };
}

export function formatQuery({ event, length, end, labels, range, baseline, baseLabel }: Query): string {
  const pairs = [
    ["event", event],
    ["length", length === DEFAULT_LENGTH ? "" : String(length)],
    ["end", end ? String(end) : ""],
    ...labels.map((label) => ["label", label]),
    ["range", range ? formatRange(range) : ""],
    ["baseline", baseline ? formatRange(baseline) : ""],
    ["base", baseLabel],
  ];
  return new URLSearchParams(pairs.filter(([, value]) => value)).toString();
}

export function periodOf({ length, end }: Query, now: number): Range {
  return { from: (end || now) - length, to: end || now };
}

function selection(range: Range, labels: string[], prefix = ""): string[][] {
  const time = (seconds: number): string => new Date(seconds * 1000).toISOString();
  const pairs = [["since", time(range.from)], ["until", time(range.to)], ...labels.map((label) => ["label", label])];
  return pairs.map(([key, value]) => [prefix + key, value]);
}

function url(path: string, pairs: string[][]): string {
  return `api/v1/${path}?${new URLSearchParams(pairs.filter(([, value]) => value)).toString()}`;
}

/** The pickers offer everything in the period, whatever is chosen already. */
export function choicesUrl(path: "kinds" | "labels", period: Range): string {
  return url(path, selection(period, []));
}

/** The chart is by service, or by the label whose values are compared. */
export function chartKey({ baseLabel }: Query): string {
  return baseLabel ? splitLabel(baseLabel)[0] : "service";
}

export function seriesUrl(query: Query, period: Range): string {
  const step = STEPS.find((size) => size * POINTS >= query.length) ?? Math.ceil(query.length / POINTS);
  const labels = query.baseLabel ? withLabel(query.labels, chartKey(query), "") : query.labels;
  const grouping = [
    ["event", query.event],
    ["group_by", chartKey(query)],
    ["step", `${step}s`],
  ];
  return url("series", [...selection(period, labels), ...grouping]);
}

export function viewUrl(query: Query, period: Range): string {
  const { event, labels, baseline, baseLabel } = query;
  const range = query.range ?? period;
  const baseLabels = baseLabel ? withLabel(labels, ...splitLabel(baseLabel)) : labels;
  const base = baseline || baseLabel ? selection(baseline ?? range, baseLabels, "base_") : [];
  return url("view", [...selection(range, labels), ["event", event], ...base]);
}

/** Such as "shop, version=1.4 → 1.5". */
export function describeQuery({ labels, baseLabel }: Query): string {
  const [baseKey, baseValue] = splitLabel(baseLabel);
  const parts = labels.map(splitLabel).map(([key, value]) => {
    const values = baseLabel && key === baseKey ? `${baseValue} → ${value}` : value;
    return key === "service" ? values : `${key}=${values}`;
  });
  return parts.join(", ") || "All services";
}
