// Everything that follows from a profile and the user's choices. Each value is worked out on first use and kept
// until something that it depends on changes, so a zoom recomputes nothing.

import { type Profile, type Range, ROOT, type Series } from "../data/profile";
import { type Palette, palette, type Scheme } from "./colors";
import { byFunction, callsOf, type HotLine, hotLines } from "./functions";
import { findFunction } from "./keys";
import { mapSides, matchingLabelSets, type Measure, measure, type Sides } from "./measure";
import { type Search, search } from "./search";
import { buildShape, outermostNodes, type Shape } from "./shape";
import { type Comparison, comparison } from "./significance";
import type { State } from "./state";
import { idleThreads, splitByThread, type Thread } from "./threads";
import { type Call, CallTree, leafNodes } from "./tree";

/** A shape with the selected samples added up on it. */
export interface Measured extends Sides<Measure> {
  shape: Shape;
}

export class Analysis {
  private readonly kept = new Map<string, { inputs: unknown[]; value: unknown }>();

  constructor(
    readonly profile: Profile,
    public state: State,
    public dark = false,
  ) {}

  /** The value last computed under `name`, unless one of `inputs` has changed since. */
  memo<T>(name: string, inputs: unknown[], compute: () => T): T {
    const known = this.kept.get(name);
    if (known?.inputs.every((input, i) => input === inputs[i])) return known.value as T;
    const value = compute();
    this.kept.set(name, { inputs, value });
    return value;
  }

  get series(): Series {
    const candidates = this.profile.series.filter((series) => !series.before);
    return candidates.find((series) => series.kind === this.state.kind) ?? candidates[0];
  }

  /** Why there is no timeline or flame chart, or "" when there is. */
  get whyNoTimes(): string {
    if (this.profile.comparesProfiles) return "No timeline or flame chart: the two profiles have no clock in common.";
    const timed = this.series.time.length > 0 && this.profile.duration > 0;
    return timed ? "" : "No timeline or flame chart: this profile holds totals, without the times of its samples.";
  }

  get view(): State["view"] {
    return this.state.view === "chart" && this.whyNoTimes ? "graph" : this.state.view;
  }

  get wholeRange(): Range {
    return { from: 0, to: this.profile.duration };
  }

  get threads(): Thread[] {
    return this.memo("threads", [this.series], () => splitByThread(this.profile.labelSets, this.series));
  }

  get idleThreads(): Thread[] {
    const applies = ["wall", "offcpu"].includes(this.series.kind) && !this.profile.comparesProfiles;
    const { profile, series } = this;
    return this.memo("idle", [series], () => (applies ? idleThreads(profile, series, this.threads) : []));
  }

  /** 1 for each label set that passes the filters. A thread that is asked for by name shows even when idle. */
  get labelSets(): Uint8Array {
    const { labels, idle } = this.state;
    return this.memo("labelSets", [JSON.stringify(labels), idle, this.series], () => {
      const selected = matchingLabelSets(this.profile.labelSets, labels);
      for (const thread of idle ? [] : this.idleThreads) {
        if (!labels.includes(thread.label)) for (const labelSet of thread.labelSets) selected[labelSet] = 0;
      }
      return selected;
    });
  }

  get visibleThreads(): Thread[] {
    const { threads, labelSets } = this;
    return this.memo("visibleThreads", [threads, labelSets], () =>
      threads.filter((thread) => thread.labelSets.some((labelSet) => labelSets[labelSet])),
    );
  }

  /** Start-up frames are skipped only where stacks are drawn from the root; figures and callers keep them. */
  get shape(): Shape {
    const { runtime, fold, reversed } = this.state;
    const fromRoot = this.view === "chart" || (this.view === "graph" && !reversed);
    const mode = runtime === "skip" && !fromRoot ? "all" : runtime;
    return this.memo(`shape ${mode}`, [fold], () => buildShape(this.profile, mode, fold));
  }

  get measured(): Measured {
    const { series, shape, labelSets } = this;
    const [range, baseline] = this.whyNoTimes ? [null, null] : [this.state.range, this.state.baseline];
    return this.memo("measured", [series, shape, labelSets, JSON.stringify([range, baseline])], () => {
      const earlier = this.profile.series.find((other) => other.before && other.kind === series.kind);
      const before = earlier ?? (baseline ? series : null);
      return {
        shape,
        after: measure(series, shape, labelSets, range),
        before: before && measure(before, shape, labelSets, baseline),
      };
    });
  }

  /** The weight of all that is selected, against which shares are given. */
  get total(): number {
    return this.measured.after.total.weight[ROOT];
  }

  private get outermost(): Uint8Array {
    const { nodes, functions } = this.profile;
    return this.memo("outermost", [this.shape], () => outermostNodes(nodes, this.shape, functions.name.length));
  }

  get functions(): Sides<Measure> {
    const { nodes, functions } = this.profile;
    return this.memo("functions", [this.measured], () =>
      mapSides(this.measured, (side) => byFunction(nodes, this.outermost, side, functions.name.length)),
    );
  }

  /** Whether shares are compared. Two ranges seldom have the same length, so for them that is the default. */
  get normalized(): boolean {
    const { scale } = this.state;
    return scale === "auto" ? !this.profile.comparesProfiles || this.profile.normalize : scale === "shares";
  }

  get comparison(): Comparison | null {
    if (!this.measured.before) return null;
    const { before, after } = this.functions;
    return this.memo("comparison", [after, this.normalized], () =>
      before ? comparison(before.self, after.self, this.normalized) : null,
    );
  }

  /** What a box's width stands for. Both sides together leave room for code that has vanished. */
  get sizeOf(): (call: Call) => number {
    const test = this.comparison;
    if (!test || this.state.width === "after") return (call) => call.after.weight;
    if (this.state.width === "before") return (call) => call.before.weight;
    return (call) => call.after.weight + call.before.weight * test.scale;
  }

  get tree(): CallTree {
    const { measured } = this;
    const { nodes } = this.profile;
    return this.memo("tree", [measured, this.state.reversed], () => {
      const amounts = mapSides(measured, (side) => (this.state.reversed ? side.self : side.total));
      if (this.state.reversed) return new CallTree("leaves", nodes, measured.shape, amounts, ROOT, leafNodes(amounts));
      return new CallTree("callees", nodes, measured.shape, amounts, ROOT, [ROOT]);
    });
  }

  /** The function whose callers and callees are shown: the chosen one, or else the one that costs most itself. */
  get chosenFunction(): number {
    const chosen = this.memo("chosen", [this.state.fn], () => findFunction(this.profile.functions, this.state.fn));
    if (chosen > ROOT) return chosen;
    const { weight } = this.functions.after.self;
    return weight.reduce((best, value, fn) => (value > weight[best] ? fn : best), ROOT);
  }

  neighbours(direction: "callers" | "callees"): CallTree {
    const { measured, chosenFunction: fn } = this;
    const { nodes } = this.profile;
    return this.memo(direction, [measured, fn], () => {
      const totals = mapSides(measured, (side) => side.total);
      return new CallTree(direction, nodes, measured.shape, totals, fn, callsOf(nodes, this.outermost, fn));
    });
  }

  /** Folding merges calls that are at different lines, so lines are added up on the unfolded tree. */
  get hotLines(): HotLine[] {
    const { profile, measured, chosenFunction: fn } = this;
    return this.memo("lines", [measured, fn], () => {
      const source = this.state.fold ? new Analysis(profile, { ...this.state, fold: false }).measured : measured;
      return hotLines(profile.nodes, source.shape.parent, source.after, fn);
    });
  }

  get search(): Search | null {
    const text = this.state.search;
    return this.memo("search", [text, this.shape], () => (text ? search(this.profile, this.shape, text) : null));
  }

  get scheme(): Scheme {
    const hasGroups = this.profile.groups.length > 0;
    const { color } = this.state;
    if (color === "auto" || color === "group") return hasGroups ? "group" : "kind";
    return color;
  }

  get palette(): Palette {
    return this.memo("palette", [this.scheme, this.dark, this.series], () =>
      palette(this.profile, this.scheme, this.dark, () => this.functions.after.self.weight),
    );
  }
}
