// The tabs, the filters, and the switches that shape the current view.

import type { Analysis } from "../logic/analysis";
import { plural } from "../logic/format";
import { labelValue, splitLabel, type State, withLabel } from "../logic/state";
import { button, type Child, choice, element, fill, toggle } from "./dom";
import { type Part, rebuilt } from "./part";
import type { Store } from "./store";

export const TABS: [State["view"], string][] = [
  ["graph", "Flame graph"],
  ["chart", "Flame chart"],
  ["table", "Table"],
  ["function", "Function"],
];

const HINTS: Record<State["view"], string> = {
  graph: "Click to zoom, right-click for callers",
  chart: "Click or Ctrl-scroll to zoom, drag to pan",
  table: "Click a function for its callers and lines",
  function: "Click a frame to go to it",
};

const MOST_OPTIONS = 500;
const THREAD_KEYS = ["tid", "thread"];

export function tabs(store: Store): Part {
  const host = element("div", { class: "tabs", role: "tablist" });
  return rebuilt(
    host,
    (analysis) => [analysis.view, analysis.whyNoTimes],
    ({ view: current, whyNoTimes }) => {
      const tab = ([view, name]: (typeof TABS)[number], index: number): Child =>
        !(view === "chart" && whyNoTimes) &&
        button(name, { role: "tab", "aria-selected": String(view === current), title: `Key ${index + 1}` }, () =>
          store.set({ view }),
        );
      fill(host, ...TABS.map(tab));
    },
  );
}

/** Each label's values in the current series, heaviest first. */
function labelValues({ profile, series }: Analysis): Map<string, string[]> {
  const setWeights = new Float64Array(profile.labelSets.length);
  for (let i = 0; i < series.node.length; i++) setWeights[series.labelSet[i]] += series.weight[i];
  const byKey = new Map<string, Map<string, number>>();
  profile.labelSets.forEach((labels, index) => {
    for (const [key, value] of setWeights[index] > 0 ? labels : []) {
      const weights = byKey.get(key) ?? new Map<string, number>();
      byKey.set(key, weights.set(value, (weights.get(value) ?? 0) + setWeights[index]));
    }
  });
  const ranked = (weights: Map<string, number>): string[] =>
    [...weights].sort((a, b) => b[1] - a[1]).map(([value]) => value);
  return new Map([...byKey].map(([key, weights]) => [key, ranked(weights)]));
}

function labelChoices(store: Store, analysis: Analysis): Child[] {
  const { labels } = analysis.state;
  const values = analysis.memo("label values", [analysis.series], () => labelValues(analysis));
  return [...values].map(([key, all]) => {
    const current = labelValue(labels, key);
    const repeatsProcess = key === "pid" && all.length === values.get("process")?.length;
    if (THREAD_KEYS.includes(key) || (!current && (all.length < 2 || repeatsProcess))) return null;
    const options = all.slice(0, MOST_OPTIONS).map((value) => [value, value] as const);
    const name = key === "process" ? "Process" : key;
    return choice(name, [["", "all"], ...options], current, (value) =>
      store.set({ labels: withLabel(labels, key, value) }),
    );
  });
}

function threadChoice(store: Store, analysis: Analysis): Child {
  const { labels } = analysis.state;
  const isThread = (label: string): boolean => THREAD_KEYS.includes(splitLabel(label)[0]);
  const threads = analysis.threads.filter((thread) => isThread(thread.label)).slice(0, MOST_OPTIONS);
  if (threads.length < 2 && !labels.some(isThread)) return null;
  const others = labels.filter((label) => !isThread(label));
  const options = threads.map((thread) => [thread.label, thread.name] as const);
  return choice("Thread", [["", "all"], ...options], labels.find(isThread) ?? "", (label) =>
    store.set({ labels: label ? [...others, label] : others }),
  );
}

export function filters(store: Store): Part {
  const host = element("div", { class: "tools filters" });
  const inputs = ({ series, state }: Analysis): unknown[] => [series, JSON.stringify(state.labels), state.idle];
  return rebuilt(host, inputs, (analysis) => {
    const kinds = analysis.profile.series.filter((series) => !series.before).map(({ kind }) => [kind, kind] as const);
    const idle = analysis.idleThreads.length;
    fill(
      host,
      kinds.length > 1 && choice("Kind", kinds, analysis.series.kind, (kind) => store.set({ kind, zoom: "" })),
      ...labelChoices(store, analysis),
      threadChoice(store, analysis),
      idle > 0 &&
        toggle(`Show ${plural(idle, "idle thread")}`, "Threads that only wait", analysis.state.idle, (on) =>
          store.set({ idle: on }),
        ),
    );
  });
}

function comparisonSwitches(store: Store, analysis: Analysis): Child[] {
  const widths: [State["width"], string][] = [
    ["both", "before + after"],
    ["before", "before"],
    ["after", "after"],
  ];
  const hint = "Compare shares of the whole, by scaling the earlier side to the same total";
  return [
    analysis.view !== "table" && choice("Width", widths, analysis.state.width, (width) => store.set({ width })),
    toggle("Normalize", hint, analysis.normalized, (on) => store.set({ scale: on ? "shares" : "absolute" })),
  ];
}

function colorSwitch(store: Store, analysis: Analysis): Child {
  const schemes: [State["color"], string][] = [
    ["kind", "frame kind"],
    ["module", "module"],
  ];
  if (analysis.profile.groups.length > 0) schemes.push(["group", "your groups"]);
  return choice("Colour", schemes, analysis.scheme, (color) => store.set({ color }));
}

export function switches(store: Store): Part {
  const host = element("div", { class: "tools switches" });
  const inputs = ({ state, view, comparison, normalized }: Analysis): unknown[] => [
    ...[view, !comparison, normalized],
    ...[state.order, state.icicle, state.reversed, state.runtime, state.fold, state.color, state.width],
  ];
  return rebuilt(host, inputs, (analysis) => {
    const { state, view } = analysis;
    const orders: [State["order"], string][] = [
      ["name", "alphabetical"],
      ["weight", "widest first"],
    ];
    const runtimes: [State["runtime"], string][] = [
      ["skip", "skip start-up"],
      ["all", "show all"],
      ["hide", "hide"],
    ];
    fill(
      host,
      (view === "graph" || view === "function") &&
        choice("Order", orders, state.order, (order) => store.set({ order })),
      choice("Runtime frames", runtimes, state.runtime, (runtime) => store.set({ runtime, zoom: "" })),
      ...(analysis.comparison && view !== "chart"
        ? comparisonSwitches(store, analysis)
        : [colorSwitch(store, analysis)]),
      view === "graph" &&
        toggle("Icicle", "Draw from the top down (I)", state.icicle, (icicle) => store.set({ icicle })),
      view === "graph" &&
        toggle("Reversed", "Merge from the leaves (R)", state.reversed, (reversed) =>
          store.set({ reversed, zoom: "" }),
        ),
      view !== "table" &&
        toggle("Fold recursion", "Draw repeated calls once (F)", state.fold, (fold) => store.set({ fold })),
      element("span", { class: "hint" }, HINTS[view]),
    );
  });
}
