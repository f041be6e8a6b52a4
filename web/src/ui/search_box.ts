// The search field, with the matched share and a way to step through the matches.

import { ROOT } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { formatShare } from "../logic/format";
import { findPath, pathKey } from "../logic/keys";
import { matchedWeight, matchingCalls } from "../logic/search";
import type { Call } from "../logic/tree";
import { button, element } from "./dom";
import type { Part } from "./part";
import type { Store } from "./store";

export class SearchBox implements Part {
  readonly input = element("input", { type: "search", placeholder: "Search by regex  ( / )", "aria-label": "Search" });
  private readonly result = element("output", { class: "matched" });
  private readonly steps = [
    button("‹", { "aria-label": "Previous match", title: "Previous match (Shift N)" }, () => this.step(-1)),
    button("›", { "aria-label": "Next match", title: "Next match (N)" }, () => this.step(1)),
  ];
  readonly element = element("div", { class: "search" }, this.result, this.input, ...this.steps);
  private analysis: Analysis | null = null;

  constructor(private readonly store: Store) {
    this.input.spellcheck = false;
    this.input.addEventListener("input", () =>
      store[store.state.search ? "amend" : "set"]({ search: this.input.value }),
    );
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") this.input.blur();
    });
  }

  draw(analysis: Analysis): void {
    this.analysis = analysis;
    const { state, search, measured } = analysis;
    if (this.input.value !== state.search) this.input.value = state.search;
    const weight = analysis.memo(
      "matched",
      [search, measured],
      () => search && matchedWeight(search, measured.after.self),
    );
    const share = weight === null ? "" : `${formatShare(weight, analysis.total)} matched`;
    const [matches, position] = state.zoom && analysis.view === "graph" ? this.position(analysis) : [[], -1];
    this.result.textContent = position < 0 ? share : `${position + 1} of ${matches.length} · ${share}`;
    for (const step of this.steps) step.disabled = !search;
  }

  /** Zooms the graph to the next or previous match, going from the widest to the thinnest. */
  step(by: 1 | -1): void {
    if (!this.analysis) return;
    this.store.set({ view: "graph" });
    const [matches, position] = this.position(this.analysis);
    if (matches.length === 0) return;
    const next = position < 0 && by < 0 ? matches.length - 1 : (position + by + matches.length) % matches.length;
    this.store.set({ zoom: pathKey(this.analysis.profile.functions, matches[next]) });
  }

  private position(analysis: Analysis): [matches: Call[], zoomed: number] {
    const { search, tree, state, profile } = analysis;
    if (!search || !search.inCallees[ROOT]) return [[], -1];
    const inputs = [search, tree, state.width];
    const matches = analysis.memo("matches", inputs, () => matchingCalls(search, tree, analysis.sizeOf));
    return [matches, matches.indexOf(findPath(profile.functions, tree, state.zoom))];
  }
}
