// The shading that shows chosen ranges on a time axis.

import type { Range } from "../data/profile";
import type { Axis } from "./axis";
import { type Child, element } from "./dom";

export function rangeMarks(axis: Axis, baseline: Range | null, range: Range | null): Child[] {
  const mark = (marked: Range | null, name: string): Child => {
    if (!marked || marked.to <= axis.range.from) return null;
    const made = element("div", { class: name }, baseline ? name : "");
    const left = Math.max(axis.left, axis.xOf(marked.from));
    Object.assign(made.style, { left: `${left}px`, width: `${Math.max(1, axis.xOf(marked.to) - left)}px` });
    return made;
  };
  return [mark(baseline, "before"), mark(range, "after")];
}
