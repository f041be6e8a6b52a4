// The top line, which says what was recorded, and the bottom one, with the legend and the selection's size.

import { ROOT } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { formatAmount, formatDate, formatSeconds, plural } from "../logic/format";
import type { Measure } from "../logic/measure";
import { legend } from "../logic/paint";
import { INLINED_MARK } from "../logic/scene";
import { button, element, fill, swatch } from "./dom";
import { type Part, rebuilt } from "./part";
import type { Store } from "./store";

export function heading(): Part {
  const host = element("div", { class: "heading" });
  return rebuilt(
    host,
    ({ series }) => [series],
    ({ profile, series, threads }) => {
      const facts = [
        series.kind,
        profile.duration > 0 && formatSeconds(profile.duration),
        threads.length > 1 && plural(threads.length, "thread"),
        profile.start > 0 && formatDate(profile.start),
        ...profile.facts,
      ];
      document.title = `${profile.title} – wick`;
      const line = facts.filter(Boolean).join(" · ");
      fill(host, element("h1", { title: profile.title }, profile.title), element("p", { title: line }, line));
    },
  );
}

function selectionSize({ measured, series }: Analysis): string {
  const size = ({ total }: Measure): string => {
    const samples = plural(total.samples[ROOT], "sample");
    const amount = formatAmount(total.weight[ROOT], series.unit);
    return series.unit === "samples" || total.samples[ROOT] === 0 ? amount : `${amount} in ${samples}`;
  };
  return measured.before ? `${size(measured.before)} → ${size(measured.after)}` : size(measured.after);
}

export function footer(store: Store): Part {
  const host = element("footer");
  return rebuilt(
    host,
    ({ measured, palette, view }) => [measured, palette, view],
    (analysis) => {
      const entries = legend(analysis).map(({ name, color, search }) => {
        const find = (): void => store.set({ search: store.state.search === search ? "" : search });
        const entry = search ? button(name, { title: "Find these frames" }, find) : element("span", {}, name);
        entry.prepend(swatch(color));
        return entry;
      });
      const { nodes } = analysis.profile;
      const hasInlined = analysis.memo("inlined", [], () => nodes.inlined.includes(1));
      fill(
        host,
        element("div", { class: "legend" }, ...entries, hasInlined && element("span", {}, `${INLINED_MARK}inlined`)),
        element("span", { class: "spacer" }),
        element("span", { class: "note" }, analysis.whyNoTimes),
        element("output", { class: "selection" }, selectionSize(analysis)),
      );
    },
  );
}
