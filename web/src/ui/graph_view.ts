// The merged flame graph, with breadcrumbs for its zoom.

import { ROOT } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { findPath, functionKey, pathKey } from "../logic/keys";
import type { Scene } from "../logic/scene";
import type { Call } from "../logic/tree";
import { button, element, fill } from "./dom";
import { Flame } from "./flame";
import type { View } from "./part";
import type { Store } from "./store";

const MOST_CRUMBS = 6;

export function showFunction(store: Store, { profile }: Analysis, fn: number): void {
  if (fn !== ROOT) store.set({ view: "function", fn: functionKey(profile.functions, fn) });
}

export class GraphView implements View {
  private readonly crumbs = element("nav", { class: "crumbs", "aria-label": "Zoom" });
  private readonly flame = new Flame("Flame graph", {
    choose: (call, analysis) => this.zoomTo(call, analysis),
    inspect: (call, analysis) => showFunction(this.store, analysis, call.fn),
  });
  readonly element = element("div", { class: "view" }, this.crumbs, this.flame.surface.element);

  constructor(private readonly store: Store) {}

  draw(analysis: Analysis): void {
    const zoomed = findPath(analysis.profile.functions, analysis.tree, analysis.state.zoom);
    this.drawCrumbs(analysis, zoomed);
    this.flame.draw(analysis, analysis.tree, zoomed, !analysis.state.icicle);
  }

  scenes(): Scene[] {
    return [this.flame.surface.scene];
  }

  onKey({ key }: KeyboardEvent, analysis: Analysis): boolean {
    if (key !== "Backspace") return this.flame.onKey(key);
    const { parent } = findPath(analysis.profile.functions, analysis.tree, analysis.state.zoom);
    if (parent) this.zoomTo(parent, analysis);
    return true;
  }

  private zoomTo(call: Call, { profile }: Analysis): void {
    this.store.set({ zoom: pathKey(profile.functions, call) });
  }

  private drawCrumbs(analysis: Analysis, zoomed: Call): void {
    const crumb = (call: Call): HTMLElement => {
      const name = analysis.profile.functions.name[call.fn];
      return button(name, { title: name }, () => this.zoomTo(call, analysis));
    };
    const [root, ...steps] = zoomed.path();
    this.crumbs.hidden = steps.length === 0;
    const inspect = (): void => showFunction(this.store, analysis, zoomed.fn);
    fill(
      this.crumbs,
      crumb(root),
      steps.length > MOST_CRUMBS && element("span", {}, `${steps.length - MOST_CRUMBS} more`),
      ...steps.slice(-MOST_CRUMBS).map(crumb),
      button("Callers and lines", { class: "hint" }, inspect),
    );
  }
}
