// The sortable table of functions.

import type { Analysis } from "../logic/analysis";
import { FASTER, SLOWER } from "../logic/colors";
import { formatChange, formatCount, formatShare, formatWeight } from "../logic/format";
import { amountAt } from "../logic/measure";
import { ROW_HEIGHT, type Scene } from "../logic/scene";
import { isSignificant } from "../logic/significance";
import { type Column, earlierSelf, sortColumn, tableRows } from "../logic/table";
import { barCell, button, element, fill, swatch } from "./dom";
import { showFunction } from "./graph_view";
import type { View } from "./part";
import type { Store } from "./store";
import { whereabouts } from "./tooltip";

const PAGE = 100;
const PLAIN_COLUMNS: [Column, string, number][] = [
  ["self", "Self", 2],
  ["total", "Total", 2],
];
const COMPARED_COLUMNS: [Column, string, number][] = [
  ["before", "Before", 1],
  ["self", "After", 1],
  ["change", "Change in self", 2],
];

function number(text: string): HTMLElement {
  return element("td", { class: "number" }, text);
}

function plainCells(analysis: Analysis, fn: number): HTMLElement[] {
  const { total, series, functions, palette } = analysis;
  return [functions.after.self, functions.after.total].flatMap(({ weight }) => [
    barCell(formatShare(weight[fn], total), weight[fn] / total, palette.colorOf(fn)),
    number(formatWeight(weight[fn], series.unit)),
  ]);
}

function comparedCells(analysis: Analysis, fn: number): HTMLElement[] {
  const { series, functions, comparison, total } = analysis;
  const [before, after] = [earlierSelf(analysis, fn), functions.after.self.weight[fn]];
  const significant =
    comparison && isSignificant(comparison, amountAt(functions.before?.self, fn), amountAt(functions.after.self, fn));
  const relative =
    before === 0 ? "new" : after === 0 ? "gone" : formatChange(Math.round((100 * (after - before)) / before), "") + "%";
  const fraction = significant ? Math.abs(after - before) / Math.max(total, before) : 0;
  return [
    number(formatWeight(before, series.unit)),
    number(formatWeight(after, series.unit)),
    barCell(formatChange(after - before, series.unit), fraction, after > before ? SLOWER : FASTER),
    significant ? element("td", { class: `number ${after > before ? "more" : "less"}` }, relative) : number("noise"),
  ];
}

export class TableView implements View {
  private readonly head = element("thead");
  private readonly body = element("tbody");
  readonly element = element(
    "div",
    { class: "view scrolls" },
    element("table", { class: "grid" }, this.head, this.body),
  );
  private analysis: Analysis | null = null;

  constructor(private readonly store: Store) {
    this.element.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight } = this.element;
      if (this.analysis && scrollHeight - scrollTop < 2 * clientHeight) {
        this.body.append(...this.rows(this.analysis, this.body.rows.length));
      }
    });
  }

  draw(analysis: Analysis): void {
    this.analysis = analysis;
    const columns = [...(analysis.comparison ? COMPARED_COLUMNS : PLAIN_COLUMNS), ["name", "Function", 2] as const];
    fill(
      this.head,
      element("tr", {}, ...columns.map(([key, title, width]) => this.heading(analysis, key, title, width))),
    );
    fill(this.body, ...this.rows(analysis, 0));
  }

  /** The rows in sight, as a bar each. */
  scenes(analysis: Analysis): Scene[] {
    const { functions, palette, profile, total } = analysis;
    const width = this.element.clientWidth;
    const { weight } = sortColumn(analysis) === "total" ? functions.after.total : functions.after.self;
    const rows = tableRows(analysis).slice(0, Math.ceil(this.element.clientHeight / ROW_HEIGHT));
    const tiles = rows.flatMap((fn, row) => {
      const label = `${formatShare(weight[fn], total)}  ${profile.functions.name[fn]}`;
      const bar = { x: width / 2, width: (width / 2) * (weight[fn] / total), label: "" };
      return [{ x: 0, width: width / 2, label }, bar].map((tile) => ({ ...tile, row, color: palette.colorOf(fn) }));
    });
    return [{ width, rows: rows.length, upward: false, tiles }];
  }

  onKey({ key }: KeyboardEvent): boolean {
    if (key !== "ArrowUp" && key !== "ArrowDown") return false;
    const names = [...this.body.querySelectorAll("button")];
    const current = names.findIndex((name) => name === document.activeElement);
    names.at(Math.max(0, current + (key === "ArrowUp" ? -1 : 1)))?.focus();
    return true;
  }

  private heading(analysis: Analysis, column: Column, title: string, width: number): HTMLElement {
    const sorted = sortColumn(analysis) === column;
    const { ascending } = analysis.state;
    const order = !sorted ? "none" : ascending === (column === "name") ? "descending" : "ascending";
    const sort = (): void => this.store.set({ sort: column, ascending: sorted && !ascending });
    const attributes = { colspan: String(width), "aria-sort": order, class: column === "name" ? "" : "number" };
    return element("th", attributes, button(title, {}, sort));
  }

  private rows(analysis: Analysis, first: number): HTMLElement[] {
    const { functions } = analysis.profile;
    return tableRows(analysis)
      .slice(first, first + PAGE)
      .map((fn) => {
        const name = button(functions.name[fn], {}, () => showFunction(this.store, analysis, fn));
        const place = whereabouts(analysis, fn);
        const samples = `${formatCount(analysis.functions.after.self.samples[fn])} samples in this function itself`;
        return element(
          "tr",
          { title: samples },
          ...(analysis.comparison ? comparedCells(analysis, fn) : plainCells(analysis, fn)),
          element("td", { class: "name" }, swatch(analysis.palette.colorOf(fn)), name),
          element("td", { class: "place", title: place }, place.replace(/\S*\//g, "")),
        );
      });
  }
}
