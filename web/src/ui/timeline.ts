// The timeline above every view, on which ranges are chosen.

import type { Range } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { elide, formatDate, formatOffset, formatSeconds } from "../logic/format";
import { scaled, shifted, span } from "../logic/range";
import { GUTTER } from "../logic/scene";
import { splitLabel, withLabel } from "../logic/state";
import { Axis, AXIS_HEIGHT, SMALL_FONT } from "./axis";
import { button, cssColor, element, fill, onDrag, type Point, pointIn, resetCanvas, toggle } from "./dom";
import { HeatMap } from "./heat_map";
import { buildLanes, type Lane } from "./lanes";
import type { Part } from "./part";
import { Player } from "./player";
import { RangeDrag } from "./range_drag";
import { rangeMarks } from "./range_marks";
import type { Store } from "./store";
import { characterWidth } from "./surface";
import { figures, hideTooltip, showTooltip } from "./tooltip";

/** A recording this long opens with its heat map. */
const LONG_SECONDS = 30;

function describeRange(range: Range): string {
  const step = span(range) / 100;
  return `${formatOffset(range.from, step)} – ${formatOffset(range.to, step)} (${formatSeconds(span(range))})`;
}

function showsHeatMap({ state, profile }: Analysis): boolean {
  return state.heat === "auto" ? profile.duration >= LONG_SECONDS : state.heat === "on";
}

export class Timeline implements Part {
  private readonly tools = element("div", { class: "tools" });
  private readonly rangeText = element("span", { class: "range" });
  private readonly canvas = element("canvas", { role: "img", "aria-label": "Timeline" });
  private readonly marks = element("div", { class: "marks" });
  private readonly lanesBox = element("div", { class: "lanes" }, this.canvas, this.marks);
  private readonly drag: RangeDrag;
  private readonly heatMap: HeatMap;
  private readonly player: Player;
  readonly element = element("section", { class: "timeline" });
  private drawn: { analysis: Analysis; axis: Axis; lanes: Lane[] } | null = null;

  constructor(private readonly store: Store) {
    this.drag = new RangeDrag(store);
    this.heatMap = new HeatMap(this.drag);
    this.player = new Player(store);
    fill(this.element, this.tools, this.lanesBox, this.heatMap.element);
    const timeAt = ({ x }: Point): number => this.drawn?.axis.timeAt(x) ?? 0;
    onDrag(this.canvas, {
      start: (from, event) => this.drag.start(timeAt, from, event, this.drawn?.analysis.wholeRange ?? null),
      click: (at) => this.click(at),
    });
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", hideTooltip);
  }

  draw(analysis: Analysis): void {
    this.element.hidden = analysis.whyNoTimes !== "";
    if (this.element.hidden) return;
    const { state, series, labelSets, search, dark } = analysis;
    const axis = new Axis(state.window ?? analysis.wholeRange, GUTTER, Math.max(1, this.lanesBox.clientWidth - GUTTER));
    const inputs = [series, labelSets, search, dark, state.threads, JSON.stringify(axis)];
    const lanes = analysis.memo("lanes", inputs, () => this.paintLanes(buildLanes(analysis, axis), axis));
    this.drawn = { analysis, axis, lanes };
    this.drawTools(analysis);
    this.marks.style.height = this.canvas.style.height;
    fill(this.marks, ...rangeMarks(axis, state.baseline, state.range));
    this.heatMap.element.hidden = !showsHeatMap(analysis);
    if (showsHeatMap(analysis)) this.heatMap.draw(analysis, axis);
  }

  /** Returns whether the key meant something here. */
  onKey(key: string, analysis: Analysis): boolean {
    if (analysis.whyNoTimes) return false;
    const whole = analysis.wholeRange;
    const range = analysis.state.range ?? whole;
    const moves = new Map([
      ["+", scaled(range, 0.5, 0.5, whole)],
      ["=", scaled(range, 0.5, 0.5, whole)],
      ["-", scaled(range, 2, 0.5, whole)],
      ["[", shifted(range, -0.25, whole)],
      ["]", shifted(range, 0.25, whole)],
    ]);
    const moved = moves.get(key);
    if (moved) this.store.set({ range: moved });
    else if (key === "p") this.player.toggle(analysis.state.window ?? whole);
    else if (key === "b") this.store.set({ baseline: analysis.state.baseline ? null : range });
    else if (key === "m") this.store.set({ heat: showsHeatMap(analysis) ? "off" : "on" });
    else return false;
    return true;
  }

  private paintLanes(lanes: Lane[], axis: Axis): Lane[] {
    const height = lanes.reduce((sum, lane) => sum + lane.height, AXIS_HEIGHT);
    const context = resetCanvas(this.canvas, axis.left + axis.width, height);
    axis.draw(context, height);
    context.translate(0, AXIS_HEIGHT);
    for (const lane of lanes) {
      lane.paint(context);
      context.font = SMALL_FONT;
      context.fillStyle = cssColor("muted");
      context.fillText(elide(lane.name, GUTTER, characterWidth), 0, lane.height / 2 + 4);
      context.translate(0, lane.height);
    }
    return lanes;
  }

  private drawTools(analysis: Analysis): void {
    const { range, baseline, window, threads } = analysis.state;
    const { store, drag, player } = this;
    const hint = drag.comparing ? "Now drag the range to compare with" : "Drag to select a range";
    const chosen = [baseline, range]
      .filter((each) => each !== null)
      .map(describeRange)
      .join("  →  ");
    const compare = (on: boolean): void => {
      drag.comparing = on;
      store.set({ baseline: null });
    };
    // The Play button stays the same element while the range moves, or a click on it would be lost.
    this.rangeText.textContent = drag.comparing || !chosen ? hint : chosen;
    const inputs = [player.playing, drag.comparing, !range, !baseline, !window, threads, showsHeatMap(analysis)];
    analysis.memo("timeline tools", inputs, () =>
      fill(
        this.tools,
        button(player.playing ? "Pause" : "Play", { title: "Slide the range (P)" }, () => this.onKey("p", analysis)),
        this.rangeText,
        range && toggle("Compare", "Drag a second range (or Shift-drag)", drag.comparing || !!baseline, compare),
        range &&
          button("Magnify", { title: "Fit the timeline to the range" }, () => store.set({ window: store.state.range })),
        (range ?? window) && button("Clear", {}, () => store.set({ range: null, baseline: null, window: null })),
        element("span", { class: "spacer" }),
        toggle("Threads", "A row for each thread (T)", threads, (on) => store.set({ threads: on })),
        toggle("Heat map", "Activity within each second (M)", showsHeatMap(analysis), () => this.onKey("m", analysis)),
      ),
    );
  }

  private laneAt({ y }: Point): Lane | undefined {
    let bottom = AXIS_HEIGHT;
    return this.drawn?.lanes.find((lane) => y < (bottom += lane.height));
  }

  private click(at: Point): void {
    const label = at.x < GUTTER ? this.laneAt(at)?.label : undefined;
    if (label) this.store.set({ labels: withLabel(this.store.state.labels, ...splitLabel(label)) });
    else this.store.set({ range: null, baseline: null });
  }

  private hover(event: MouseEvent): void {
    const at = pointIn(this.canvas, event);
    const lane = this.laneAt(at);
    if (!this.drawn || !lane || at.x < GUTTER) {
      hideTooltip();
      return;
    }
    const { axis, analysis } = this.drawn;
    const time = axis.timeAt(at.x);
    const clock = analysis.profile.start > 0 ? ` · ${formatDate(analysis.profile.start + time)}` : "";
    const when = element("p", {}, formatOffset(time, span(axis.range) / axis.width) + clock);
    showTooltip(event.clientX, event.clientY, element("b", {}, lane.name), when, figures(lane.describe(at.x)));
  }
}
