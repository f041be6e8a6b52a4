// The flame chart: each thread's stacks in time order, over the selected range.

import type { Range } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { type ChartBox, layOutThread } from "../logic/chart";
import { backdrop } from "../logic/colors";
import { formatOffset, formatSeconds, plural } from "../logic/format";
import { boxAt, boxBeside } from "../logic/layout";
import { tileMaker } from "../logic/paint";
import { fitted, scaled, shifted, span } from "../logic/range";
import type { Scene, Tile } from "../logic/scene";
import { Axis, AXIS_HEIGHT } from "./axis";
import { element, onDrag, type Point, pointIn, resetCanvas } from "./dom";
import { showFunction } from "./graph_view";
import type { View } from "./part";
import type { Store } from "./store";
import { Surface } from "./surface";
import { figures, hideTooltip, nodeHeading, showTooltip } from "./tooltip";

const MOST_THREADS = 24;

interface Lanes {
  boxes: ChartBox[];
  headings: Tile[];
  rows: number;
}

interface Drawn {
  analysis: Analysis;
  axis: Axis;
  boxes: ChartBox[];
}

function describeBox({ analysis, axis }: Drawn, box: ChartBox): HTMLElement[] {
  const pixel = span(axis.range) / axis.width;
  const times = figures([
    ["From", formatOffset(axis.timeAt(box.x), pixel)],
    ["For about", formatSeconds(box.width * pixel)],
  ]);
  return [...nodeHeading(analysis, analysis.profile.nodes.fn[box.node], box.node), times];
}

export class ChartView implements View {
  private readonly ruler = element("canvas", { class: "ruler" });
  private readonly surface = new Surface("Flame chart", (at, event) => this.hover(at, event));
  readonly element = element("div", { class: "view" }, this.ruler, this.surface.element);
  private drawn: Drawn | null = null;
  private cursor: ChartBox | null = null;

  constructor(private readonly store: Store) {
    const { canvas } = this.surface;
    onDrag(canvas, { start: (from) => this.startPan(from), click: (at) => this.zoomTo(this.boxAt(at)) });
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("contextmenu", (event) => {
      const box = this.boxAt(pointIn(canvas, event));
      if (!box || !this.drawn) return;
      event.preventDefault();
      showFunction(store, this.drawn.analysis, this.drawn.analysis.profile.nodes.fn[box.node]);
    });
  }

  draw(analysis: Analysis): void {
    const { width } = this.surface;
    const axis = new Axis(analysis.state.range ?? analysis.wholeRange, 0, width);
    axis.draw(resetCanvas(this.ruler, width, AXIS_HEIGHT), AXIS_HEIGHT);
    const { boxes, headings, rows } = this.stackThreads(analysis, axis);
    const { palette, profile } = analysis;
    const makeTile = tileMaker(analysis);
    const tiles = boxes.map((box) => {
      const fn = profile.nodes.fn[box.node];
      return makeTile(box, fn, box.node, palette.colorOf(fn));
    });
    this.drawn = { analysis, axis, boxes };
    this.cursor = null;
    this.surface.show({ width, rows, upward: false, tiles: [...headings, ...tiles] });
  }

  scenes(): Scene[] {
    return [this.surface.scene];
  }

  /** The keys that move the range are the timeline's, and work in every view. */
  onKey({ key }: KeyboardEvent, analysis: Analysis): boolean {
    if (!this.drawn || this.drawn.boxes.length === 0) return false;
    const current = this.cursor ?? this.drawn.boxes[0];
    if (key === "Enter") this.zoomTo(current);
    else if (key === "c") showFunction(this.store, analysis, analysis.profile.nodes.fn[current.node]);
    else if (!key.startsWith("Arrow")) return false;
    else {
      this.cursor = boxBeside(this.drawn.boxes, current, key, false) ?? current;
      this.surface.point(this.cursor, describeBox(this.drawn, this.cursor));
    }
    return true;
  }

  /** Lays out the busiest threads that have samples in the range, one under another. */
  private stackThreads(analysis: Analysis, { range, width }: Axis): Lanes {
    const { series, shape, labelSets, visibleThreads } = analysis;
    const source = { nodes: analysis.profile.nodes, shape, series, labelSets };
    const boxes: ChartBox[] = [];
    const headings: Tile[] = [];
    let rows = 0;
    const addHeading = (label: string): void => {
      headings.push({ x: 0, width, row: rows++, color: backdrop(analysis.dark), label });
    };
    for (const [rank, thread] of visibleThreads.entries()) {
      if (headings.length === MOST_THREADS) {
        addHeading(`${plural(visibleThreads.length - rank, "less busy thread")} not shown; choose one under Thread`);
        break;
      }
      const own = layOutThread(source, thread.samples, range, width);
      if (own.length === 0) continue;
      addHeading(thread.name);
      const top = rows;
      for (const box of own) {
        box.row += top;
        rows = Math.max(rows, box.row + 1);
        boxes.push(box);
      }
    }
    return { boxes, headings, rows };
  }

  private boxAt(at: Point): ChartBox | undefined {
    return boxAt(this.drawn?.boxes ?? [], at.x, this.surface.rowAt(at));
  }

  private hover(at: Point, event: MouseEvent): void {
    const box = this.boxAt(at);
    this.surface.mark(box ?? null);
    if (box && this.drawn) showTooltip(event.clientX, event.clientY, ...describeBox(this.drawn, box));
    else hideTooltip();
  }

  private zoomTo(box: ChartBox | undefined): void {
    if (!box || !this.drawn) return;
    const { analysis, axis } = this.drawn;
    const from = axis.timeAt(box.x);
    this.store.set({ range: fitted(from, axis.timeAt(box.x + box.width) - from, analysis.wholeRange) });
  }

  private startPan(from: Point): (to: Point, first: boolean) => void {
    const drawn = this.drawn;
    return (to, first) => {
      if (!drawn) return;
      const range = shifted(drawn.axis.range, (from.x - to.x) / drawn.axis.width, drawn.analysis.wholeRange);
      this.store[first ? "set" : "amend"]({ range });
    };
  }

  /** Ctrl with the wheel, which is also how a pinch arrives, zooms; a sideways scroll pans. */
  private wheel(event: WheelEvent): void {
    const zooms = event.ctrlKey || event.metaKey;
    if (!this.drawn || (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY))) return;
    event.preventDefault();
    const { wholeRange } = this.drawn.analysis;
    const { width } = this.drawn.axis;
    const current: Range = this.store.state.range ?? wholeRange;
    const range = zooms
      ? scaled(current, Math.exp(event.deltaY / 200), pointIn(this.surface.canvas, event).x / width, wholeRange)
      : shifted(current, event.deltaX / width, wholeRange);
    this.store.amend({ range });
  }
}
