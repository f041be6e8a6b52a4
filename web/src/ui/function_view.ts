// One function: who calls it, what it calls, and its hot lines.

import type { Analysis } from "../logic/analysis";
import { baseName, formatShare, formatWeight } from "../logic/format";
import { amountAt } from "../logic/measure";
import type { Scene } from "../logic/scene";
import type { Call } from "../logic/tree";
import { barCell, element, fill } from "./dom";
import { Flame } from "./flame";
import { showFunction } from "./graph_view";
import type { View } from "./part";
import type { Store } from "./store";
import { amountRow, figures, whereabouts } from "./tooltip";

const MOST_LINES = 200;

function linesTable(analysis: Analysis): HTMLElement {
  const { hotLines, chosenFunction: fn, series, total } = analysis;
  if (hotLines.length === 0) return element("p", {}, "The profile has no line numbers for this function.");
  const file = baseName(analysis.profile.functions.file[fn]);
  const rows = hotLines
    .slice(0, MOST_LINES)
    .map((line) =>
      element(
        "tr",
        {},
        element("td", { class: "name" }, `${file}:${line.line}`),
        element("td", { class: "number" }, formatWeight(line.self, series.unit)),
        element("td", { class: "number" }, formatWeight(line.total, series.unit)),
        barCell(formatShare(line.total, total), line.total / hotLines[0].total, analysis.palette.colorOf(fn)),
      ),
    );
  const titles = ["Self", "Total", "Share"].map((title) => element("th", { class: "number" }, title));
  const head = element("thead", {}, element("tr", {}, element("th", {}, "Line"), ...titles));
  return element("table", { class: "grid lines" }, head, element("tbody", {}, ...rows));
}

export class FunctionView implements View {
  private readonly details = element("aside", { class: "scrolls" });
  private readonly callers: Flame;
  private readonly callees: Flame;
  readonly element: HTMLElement;

  constructor(store: Store) {
    const choose = (call: Call, analysis: Analysis): void => showFunction(store, analysis, call.fn);
    this.callers = new Flame("Callers", { choose, inspect: choose });
    this.callees = new Flame("Callees", { choose, inspect: choose });
    const [above, below] = [this.callers.surface.element, this.callees.surface.element];
    const graphs = element(
      "div",
      { class: "view" },
      element("h3", {}, "Callers"),
      above,
      element("h3", {}, "Callees"),
      below,
    );
    this.element = element("div", { class: "function" }, graphs, this.details);
  }

  draw(analysis: Analysis): void {
    const { chosenFunction: fn, functions } = analysis;
    const row = (name: string, key: "self" | "total"): string[] =>
      amountRow(analysis, name, amountAt(functions.before?.[key], fn), amountAt(functions.after[key], fn));
    fill(
      this.details,
      element("h2", {}, analysis.profile.functions.name[fn]),
      element("p", {}, whereabouts(analysis, fn)),
      figures([row("Total", "total"), row("Self", "self")]),
      element("h3", {}, "Hot lines"),
      linesTable(analysis),
    );
    for (const direction of ["callers", "callees"] as const) {
      const tree = analysis.neighbours(direction);
      this[direction].draw(analysis, tree, tree.root, direction === "callers");
    }
  }

  scenes(): Scene[] {
    return [this.callers.surface.scene, this.callees.surface.scene];
  }

  /** Keys go to the graph that has the focus; at first, up enters the callers and down the callees. */
  onKey({ key }: KeyboardEvent): boolean {
    const focused = [this.callers, this.callees].find((flame) => flame.surface.element === document.activeElement);
    const flame = focused ?? (key === "ArrowDown" ? this.callees : this.callers);
    const handled = flame.onKey(key);
    if (handled) flame.surface.element.focus();
    return handled;
  }
}
