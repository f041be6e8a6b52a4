// The one floating box that describes what is under the pointer or the keyboard's cursor.

import { Origin } from "../data/profile";
import type { Analysis } from "../logic/analysis";
import { FRAME_KINDS } from "../logic/colors";
import { formatAmount, formatChange, formatShare, plural } from "../logic/format";
import type { Amount } from "../logic/measure";
import { isSignificant } from "../logic/significance";
import { type Child, element, fill } from "./dom";

const MARGIN = 14;
const box = element("div", { class: "tooltip", role: "status", hidden: "" });

/** `x` and `y` are in the window. */
export function showTooltip(x: number, y: number, ...content: Child[]): void {
  if (!box.isConnected) document.body.append(box);
  fill(box, ...content);
  box.hidden = false;
  const left = Math.max(0, Math.min(x + MARGIN, innerWidth - box.offsetWidth - MARGIN));
  const top = y + MARGIN + box.offsetHeight < innerHeight ? y + MARGIN : Math.max(0, y - MARGIN - box.offsetHeight);
  box.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
}

export function hideTooltip(): void {
  box.hidden = true;
}

/** Rows of a name and its figures. */
export function figures(rows: string[][]): HTMLElement {
  const cells = ([name, ...values]: string[]): HTMLElement[] => [
    element("th", {}, name),
    ...values.map((value) => element("td", {}, value)),
  ];
  return element("table", {}, ...rows.map((row) => element("tr", {}, ...cells(row))));
}

/** A function's kind and whereabouts, such as "Python · ledger.py:12 · inlined". */
export function whereabouts({ profile }: Analysis, fn: number, line = 0, inlined = false): string {
  const { kind, file, module, origin } = profile.functions;
  if (origin[fn] === Origin.Marker) return "";
  const source = line > 0 ? `${file[fn] || "line"}${file[fn] ? ":" : " "}${line}` : file[fn];
  const language = kind[fn] === "other" ? "" : FRAME_KINDS.get(kind[fn])?.name;
  return [language, source, module[fn], inlined && "inlined"].filter(Boolean).join(" · ");
}

export function nodeHeading(analysis: Analysis, fn: number, node: number): HTMLElement[] {
  const { functions, nodes } = analysis.profile;
  const place = whereabouts(analysis, fn, nodes.line[node], nodes.inlined[node] === 1);
  return [element("b", {}, functions.name[fn]), element("p", {}, place)];
}

/** One row of figures for an amount, or for its change when two sides are compared. */
export function amountRow(analysis: Analysis, name: string, before: Amount, after: Amount): string[] {
  const { unit } = analysis.series;
  const test = analysis.comparison;
  if (!test) {
    const share = formatShare(after.weight, analysis.total);
    return [
      name,
      share,
      formatAmount(after.weight, unit),
      unit === "samples" || after.samples === 0 ? "" : plural(after.samples, "sample"),
    ];
  }
  const earlier = before.weight * test.scale;
  const verdict = isSignificant(test, before, after) ? "significant" : "within noise";
  const course = `${formatAmount(earlier, unit)} → ${formatAmount(after.weight, unit)}`;
  return [name, course, formatChange(after.weight - earlier, unit), verdict];
}
