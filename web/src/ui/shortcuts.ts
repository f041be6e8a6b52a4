// The keys that work in every view, and the list that tells of them.

import type { State } from "../logic/state";
import { TABS } from "./controls";
import { button, element } from "./dom";

type Change = (state: State) => Partial<State>;

/** Escape undoes one thing at a time. */
function escape(state: State): Partial<State> {
  if (state.zoom) return { zoom: "" };
  if (state.search || state.finding) return { search: "", finding: "" };
  return { range: null, baseline: null, window: null };
}

export const STATE_KEYS = new Map<string, Change>([
  ...TABS.map(([view], index): [string, Change] => [String(index + 1), () => ({ view })]),
  ["i", (state) => ({ icicle: !state.icicle })],
  ["r", (state) => ({ reversed: !state.reversed, zoom: "" })],
  ["w", (state) => ({ order: state.order === "name" ? "weight" : "name" })],
  ["f", (state) => ({ fold: !state.fold })],
  ["h", (state) => ({ runtime: state.runtime === "hide" ? "skip" : "hide", zoom: "" })],
  ["t", (state) => ({ threads: !state.threads })],
  ["Escape", escape],
]);

const HELP = [
  ["1 2 3 4", "Flame graph, flame chart, table, function"],
  ["← ↑ → ↓", "Move between frames"],
  ["Enter  Backspace", "Zoom in to the frame, zoom out by one"],
  ["C", "The frame's callers, callees and lines"],
  ["Esc", "Reset the zoom, then the search, then the range"],
  ["/  N  Shift N", "Search; next and previous match"],
  ["I  R  W", "Icicle, reversed, widest first"],
  ["H  F", "Hide runtime frames, fold recursion"],
  ["+  −  [  ]", "Narrow, widen and move the time range"],
  ["B", "Keep the range as “before”, to compare with as it moves"],
  ["P  T  M", "Play, threads, heat map"],
  ["Ctrl wheel", "Zoom the flame chart"],
  ["D  E", "Light or dark, export as SVG"],
];

export function helpDialog(): HTMLDialogElement {
  const rows = HELP.map(([keys, action]) => element("tr", {}, element("th", {}, keys), element("td", {}, action)));
  const close = button("Close", {}, () => dialog.close());
  const dialog = element("dialog", {}, element("h2", {}, "Keys"), element("table", {}, ...rows), close);
  return dialog;
}
