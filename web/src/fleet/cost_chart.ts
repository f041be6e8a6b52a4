// The fleet's cost over time, stacked by service. Dragging on it chooses what to profile and what to compare with.

import { NANOSECONDS, type Range } from "../data/profile";
import { rankColor, SERIES_COLORS } from "../logic/colors";
import { formatAmount, formatDate, formatShare } from "../logic/format";
import { largest } from "../logic/histogram";
import { span } from "../logic/range";
import { Axis, AXIS_HEIGHT } from "../ui/axis";
import { button, cssColor, element, fill, onDrag, pointIn, resetCanvas, swatch } from "../ui/dom";
import { rangeMarks } from "../ui/range_marks";
import { figures, hideTooltip, showTooltip } from "../ui/tooltip";
import type { SeriesAnswer } from "./api";

const HEIGHT = 96;

export interface ChartActions {
  /** `second` is true for a drag with Shift. */
  chooseRange: (range: Range | null, second: boolean) => void;
  chooseValue: (value: string) => void;
}

export interface ChartData {
  answer: SeriesAnswer;
  key: string;
  period: Range;
  range: Range | null;
  baseline: Range | null;
}

/** A weight in one step, as cores in use where it is time, and otherwise as a rate. */
function formatRate(weight: number, { unit, step_ms: step }: SeriesAnswer): string {
  const perSecond = (weight * 1000) / step;
  return unit === NANOSECONDS ? `${(perSecond / 1e9).toFixed(2)} cores` : `${formatAmount(perSecond, unit)}/s`;
}

function clock(time: number, step: number): string {
  return step >= 21600 ? formatDate(time).slice(5, 16) : formatDate(time).slice(11, step < 60 ? 19 : 16);
}

export class CostChart {
  private readonly canvas = element("canvas", { role: "img", "aria-label": "Cost over time" });
  private readonly marks = element("div", { class: "marks" });
  private readonly legend = element("div", { class: "legend" });
  private readonly plot = element("div", { class: "lanes" }, this.canvas, this.marks);
  readonly element = element("div", {}, this.plot, this.legend);
  private drawn: (ChartData & { axis: Axis }) | null = null;

  constructor(private readonly actions: ChartActions) {
    let dragged: Range | null = null;
    let second = false;
    onDrag(this.canvas, {
      start: (from, event) => (to) => {
        if (!this.drawn) return;
        const { axis, range, baseline } = this.drawn;
        const [start, end] = [from.x, to.x].map((x) => axis.timeAt(x)).sort((a, b) => a - b);
        dragged = { from: Math.floor(start), to: Math.floor(end) + 1 };
        second = event.shiftKey;
        fill(this.marks, ...rangeMarks(axis, second ? (baseline ?? range) : null, dragged));
      },
      end: () => actions.chooseRange(dragged, second),
      click: () => actions.chooseRange(null, false),
    });
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", hideTooltip);
    addEventListener("resize", () => this.redraw());
  }

  redraw(): void {
    if (this.drawn) this.draw(this.drawn);
  }

  draw(data: ChartData): void {
    const axis = new Axis(data.period, 0, Math.max(1, this.plot.clientWidth));
    this.drawn = { ...data, axis };
    const context = resetCanvas(this.canvas, axis.width, HEIGHT);
    axis.draw(context, HEIGHT, clock);
    this.paintBars(context, axis, data.answer);
    fill(this.marks, ...rangeMarks(axis, data.baseline, data.range));
    this.drawLegend(data);
  }

  private paintBars(context: CanvasRenderingContext2D, axis: Axis, answer: SeriesAnswer): void {
    const sums = new Map<number, number>();
    const bars = answer.series.flatMap(({ points }, rank) =>
      points.map(([time, weight]) => {
        sums.set(time, (sums.get(time) ?? 0) + weight);
        return { time, weight, rank, top: sums.get(time) ?? 0 };
      }),
    );
    const peak = largest([...sums.values()]);
    const scale = (HEIGHT - AXIS_HEIGHT - 14) / peak;
    const width = (answer.step_ms / 1000 / span(axis.range)) * axis.width;
    for (const { time, weight, rank, top } of bars) {
      context.fillStyle = rankColor(rank);
      context.fillRect(axis.xOf(time / 1000), HEIGHT - top * scale, Math.max(1, width - 1), weight * scale);
    }
    context.fillStyle = cssColor("muted");
    if (peak > 0) context.fillText(`peak ${formatRate(peak, answer)}`, 2, AXIS_HEIGHT + 10);
  }

  private drawLegend({ answer, key }: ChartData): void {
    const total = answer.series.reduce((sum, series) => sum + series.total, 0);
    const entries = answer.series.slice(0, SERIES_COLORS.length).map((series, rank) => {
      const value = series.labels[key] ?? "";
      const text = `${value || "(none)"} ${formatShare(series.total, total)}`;
      const entry = button(text, { title: formatAmount(series.total, answer.unit) }, () =>
        this.actions.chooseValue(value),
      );
      entry.prepend(swatch(rankColor(rank)));
      return entry;
    });
    const others = answer.series.length - entries.length;
    fill(
      this.legend,
      ...entries,
      others > 0 && element("span", {}, swatch(rankColor(entries.length)), `${others} more`),
    );
  }

  private hover(event: MouseEvent): void {
    if (!this.drawn) return;
    const { answer, axis, key } = this.drawn;
    const time = axis.timeAt(pointIn(this.canvas, event).x) * 1000;
    const rows = answer.series.slice(0, SERIES_COLORS.length).flatMap(({ labels, points }) => {
      const point = points.find(([start]) => start <= time && time < start + answer.step_ms);
      return point ? [[labels[key] ?? "(none)", formatRate(point[1], answer)]] : [];
    });
    showTooltip(event.clientX, event.clientY, element("b", {}, formatDate(time / 1000)), figures(rows));
  }
}
