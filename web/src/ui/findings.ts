// What `wick explain` found, as cards. Choosing one gives its evidence and lights up its frames.

import { type Finding, ROOT } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { formatShare } from "../logic/format";
import { functionKey } from "../logic/keys";
import { escapePattern, kindPattern } from "../logic/search";
import { button, element, fill } from "./dom";
import { showFunction } from "./graph_view";
import { type Part, rebuilt } from "./part";
import type { Store } from "./store";

/** Findings about a whole class of frames. Any other is about its one function. */
const PATTERNS = new Map([
  ["gc-pressure", kindPattern("gc")],
  ["jit", kindPattern("compiler")],
  ["broken-stacks", "^\\[truncated"],
]);

function keyOf({ id, fn }: Finding): string {
  return `${id}.${fn}`;
}

function open(store: Store, { profile }: Analysis, finding: Finding): void {
  const name = finding.fn === ROOT ? "" : `^${escapePattern(profile.functions.name[finding.fn])}$`;
  const fn = finding.fn === ROOT ? "" : functionKey(profile.functions, finding.fn);
  store.set({ finding: keyOf(finding), kind: finding.kind, fn, zoom: "", search: PATTERNS.get(finding.id) ?? name });
}

function details(store: Store, analysis: Analysis, finding: Finding): HTMLElement {
  const inspect = (): void => showFunction(store, analysis, finding.fn);
  return element(
    "p",
    { class: "evidence" },
    `${finding.text} `,
    element("span", {}, `${finding.remedy} `),
    finding.fn !== ROOT && button("Callers and lines", { class: "link" }, inspect),
  );
}

export function findings(store: Store): Part {
  const host = element("section", { class: "findings", "aria-label": "Findings" });
  return rebuilt(
    host,
    ({ series, state }) => [series, state.finding],
    (analysis) => {
      const all = analysis.series.findings;
      const opened = all.find((finding) => keyOf(finding) === analysis.state.finding);
      const buttons = all.map((finding) => {
        const toggle = (): void =>
          finding === opened ? store.set({ finding: "", search: "" }) : open(store, analysis, finding);
        const attributes = { class: "card", "aria-expanded": String(finding === opened), title: finding.text };
        const made = button(finding.share > 0 && element("b", {}, formatShare(finding.share, 1)), attributes, toggle);
        made.append(element("span", {}, finding.title));
        return made;
      });
      host.hidden = all.length === 0;
      fill(host, element("div", { class: "cards" }, ...buttons), opened ? details(store, analysis, opened) : null);
    },
  );
}
