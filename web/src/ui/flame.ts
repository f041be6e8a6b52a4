// One flame graph of a call tree, with its tooltip and keyboard cursor.

import type { Analysis } from "../logic/analysis";
import { formatShare, plural } from "../logic/format";
import { boxAt, boxBeside, type Layout, layOut, type LayoutOptions, type Sliver } from "../logic/layout";
import { paintLayout } from "../logic/paint";
import type { Call, CallTree } from "../logic/tree";
import { element, type Point, pointIn } from "./dom";
import { Surface } from "./surface";
import { amountRow, figures, hideTooltip, nodeHeading, showTooltip } from "./tooltip";

export interface FlameActions {
  /** A click, or Enter. */
  choose: (call: Call, analysis: Analysis) => void;
  /** A right click, or C. */
  inspect: (call: Call, analysis: Analysis) => void;
}

interface Drawn {
  analysis: Analysis;
  tree: CallTree;
  zoomed: Call;
  layout: Layout;
  options: LayoutOptions;
}

export class Flame {
  readonly surface: Surface;
  private drawn: Drawn | null = null;
  private cursor: Call | null = null;

  constructor(
    name: string,
    private readonly actions: FlameActions,
  ) {
    this.surface = new Surface(name, (at, event) => this.hover(at, event));
    for (const [type, action] of [["click", actions.choose] as const, ["contextmenu", actions.inspect] as const]) {
      this.surface.canvas.addEventListener(type, (event) => {
        const call = this.callAt(pointIn(this.surface.canvas, event));
        if (!call || !this.drawn) return;
        event.preventDefault();
        action(call, this.drawn.analysis);
      });
    }
  }

  draw(analysis: Analysis, tree: CallTree, zoomed: Call, upward: boolean): void {
    const { width } = this.surface;
    const options = { width, widestFirst: analysis.state.order === "weight", sizeOf: analysis.sizeOf };
    const layout = options.sizeOf(zoomed) > 0 ? layOut(tree, zoomed, options) : { boxes: [], slivers: [], rows: 0 };
    const last = this.drawn?.zoomed;
    this.drawn = { analysis, tree, zoomed, layout, options };
    this.surface.show({ width, rows: layout.rows, upward, tiles: paintLayout(analysis, tree, layout) });
    if (last?.fn === zoomed.fn && last.depth === zoomed.depth) return;
    this.cursor = zoomed;
    this.surface.reveal(Math.max(0, zoomed.depth - 2), layout.rows - 1);
  }

  onKey(key: string): boolean {
    if (!this.drawn) return false;
    const { analysis, layout, zoomed } = this.drawn;
    const current = layout.boxes.find((box) => box.call === this.cursor) ?? layout.boxes.at(zoomed.depth);
    if (!current) return false;
    if (key === "Enter" || key === "c") {
      (key === "c" ? this.actions.inspect : this.actions.choose)(current.call, analysis);
      return true;
    }
    if (!key.startsWith("Arrow")) return false;
    const box = boxBeside(layout.boxes, current, key, this.surface.scene.upward) ?? current;
    this.cursor = box.call;
    this.surface.point(box, describeCall(this.drawn, box.call));
    return true;
  }

  /** On a sliver, the call at that spot: zooming to it is the way into what is too thin to draw. */
  private callAt(at: Point): Call | undefined {
    if (!this.drawn) return undefined;
    const { layout, options } = this.drawn;
    const row = this.surface.rowAt(at);
    const sliver = boxAt(layout.slivers, at.x, row);
    return sliver ? callInSliver(sliver, at.x, options) : boxAt(layout.boxes, at.x, row)?.call;
  }

  private hover(at: Point, event: MouseEvent): void {
    const call = this.callAt(at);
    this.surface.canvas.style.cursor = call ? "pointer" : "";
    if (!call || !this.drawn) {
      this.surface.mark(null);
      hideTooltip();
      return;
    }
    const sliver = boxAt(this.drawn.layout.slivers, at.x, call.depth);
    this.cursor = call;
    this.surface.mark(sliver ?? boxAt(this.drawn.layout.boxes, at.x, call.depth) ?? null);
    const note = sliver && element("p", {}, `Among ${plural(sliver.calls.length, "frame")} too thin to draw`);
    showTooltip(event.clientX, event.clientY, ...describeCall(this.drawn, call), note ?? null);
  }
}

function callInSliver({ calls, x: left, width }: Sliver, x: number, { sizeOf }: LayoutOptions): Call {
  let ahead = ((x - left) / width) * calls.reduce((sum, call) => sum + sizeOf(call), 0);
  return calls.find((call) => (ahead -= sizeOf(call)) < 0) ?? calls[0];
}

function describeCall({ analysis, tree, zoomed }: Drawn, call: Call): HTMLElement[] {
  const towardsCallees = tree.direction === "callees";
  const isOwnCost = tree.direction === "leaves" && call.depth === 1;
  const name = isOwnCost ? "Self" : towardsCallees || !call.parent ? "Total" : "This path";
  const rows = [amountRow(analysis, name, call.before, call.after)];
  if (towardsCallees) {
    rows.push(amountRow(analysis, "Self", tree.remainder(call, "before"), tree.remainder(call, "after")));
  }
  if (!analysis.comparison && call.depth > zoomed.depth && zoomed.after.weight < analysis.total) {
    rows.push(["Of this view", formatShare(call.after.weight, zoomed.after.weight)]);
  }
  return [...nodeHeading(analysis, call.fn, tree.heaviestMember(call)), figures(rows)];
}
