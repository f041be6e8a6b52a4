// The sub-second heat map: a column for each second and a row for each part of it, which shows what repeats.

import type { Range } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { backdrop, mix } from "../logic/colors";
import { formatAmount, formatOffset } from "../logic/format";
import { histograms, largest } from "../logic/histogram";
import { span } from "../logic/range";
import type { Tile } from "../logic/scene";
import { Axis, SMALL_FONT } from "./axis";
import { cssColor, element, onDrag, type Point, pointIn, resetCanvas } from "./dom";
import type { RangeDrag } from "./range_drag";
import { paintRows } from "./rows";
import { figures, hideTooltip, showTooltip } from "./tooltip";

const ROWS = 25;
const CELL_HEIGHT = 4;
const NARROWEST_COLUMN = 2;
const SHADES = 16;

interface Grid {
  axis: Axis;
  /** The seconds in a column: one, or more when that many columns would not fit. */
  period: number;
  from: number;
  cells: Float64Array;
  unit: string;
}

function buildGrid(analysis: Analysis, axis: Axis): Grid {
  const { series, labelSets } = analysis;
  const period = Math.ceil(span(axis.range) / (axis.width / NARROWEST_COLUMN));
  const from = Math.floor(axis.range.from / period) * period;
  const columns = Math.ceil((axis.range.to - from) / period);
  const bins = { range: { from, to: from + columns * period }, count: columns * ROWS };
  const [cells] = histograms(series, bins, 1, (i) => labelSets[series.labelSet[i]] - 1);
  return { axis, period, from, cells, unit: series.unit };
}

function cellRange({ from, period }: Grid, cell: number): Range {
  return { from: from + (cell * period) / ROWS, to: from + ((cell + 1) * period) / ROWS };
}

function cellAt(grid: Grid, { x, y }: Point): number {
  const column = Math.floor((grid.axis.timeAt(x) - grid.from) / grid.period);
  const row = Math.min(ROWS - 1, Math.max(0, Math.floor(y / CELL_HEIGHT)));
  return Math.min(grid.cells.length - 1, column * ROWS + row);
}

/** Cells outside the chosen ranges are grey. */
function cellTiles(grid: Grid, chosen: Range[], dark: boolean): Tile[] {
  const { axis, cells } = grid;
  const ramp = (color: string): string[] =>
    Array.from({ length: SHADES + 1 }, (_, shade) => mix(backdrop(dark), color, shade / SHADES));
  const [warm, grey] = [ramp(dark ? "#ff9d4d" : "#c2410c"), ramp(dark ? "#6b7280" : "#a3a9b4")];
  const peak = largest(cells) || 1;
  return Array.from(cells, (weight, cell) => {
    const { from, to } = cellRange(grid, cell);
    const lit = chosen.length === 0 || chosen.some((range) => (from + to) / 2 >= range.from && from < range.to);
    const columnStart = grid.from + Math.floor(cell / ROWS) * grid.period;
    const x = Math.max(axis.left, axis.xOf(columnStart));
    const color = (lit ? warm : grey)[Math.ceil((weight / peak) * SHADES)];
    return { x, width: axis.xOf(columnStart + grid.period) - x, row: cell % ROWS, color, label: "" };
  });
}

export class HeatMap {
  readonly element = element("canvas", { class: "heat", role: "img", "aria-label": "Heat map" });
  private grid: Grid | null = null;

  constructor(drag: RangeDrag) {
    const timeAt = (at: Point): number => (this.grid ? cellRange(this.grid, cellAt(this.grid, at)).from : 0);
    onDrag(this.element, { start: (from, event) => drag.start(timeAt, from, event, null) });
    this.element.addEventListener("mouseleave", hideTooltip);
    this.element.addEventListener("mousemove", (event) => {
      if (!this.grid) return;
      const cell = cellAt(this.grid, pointIn(this.element, event));
      const row = [
        formatOffset(cellRange(this.grid, cell).from, 0.01),
        formatAmount(this.grid.cells[cell], this.grid.unit),
      ];
      showTooltip(event.clientX, event.clientY, figures([row]));
    });
  }

  draw(analysis: Analysis, axis: Axis): void {
    const { series, labelSets, state, dark } = analysis;
    const grid = analysis.memo("heat", [series, labelSets, JSON.stringify(axis)], () => buildGrid(analysis, axis));
    const chosen = [state.range, state.baseline].filter((range) => range !== null);
    this.grid = grid;
    analysis.memo("heat picture", [grid, dark, JSON.stringify(chosen)], () => {
      const context = resetCanvas(this.element, axis.left + axis.width, ROWS * CELL_HEIGHT);
      const rows = { count: ROWS, top: 0, height: CELL_HEIGHT, lineOf: (tile: Tile) => tile.row };
      paintRows(context, cellTiles(grid, chosen, dark), rows);
      context.font = SMALL_FONT;
      context.fillStyle = cssColor("muted");
      context.fillText("+0", 0, 10);
      context.fillText(`+${grid.period} s`, 0, ROWS * CELL_HEIGHT - 2);
    });
  }
}
