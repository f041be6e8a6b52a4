// What the page is made of.

import type { Analysis } from "../logic/analysis";
import type { Scene } from "../logic/scene";

export interface Part {
  readonly element: HTMLElement;
  draw(analysis: Analysis): void;
}

/** What fills the middle of the page. */
export interface View extends Part {
  /** The picture to export. */
  scenes(analysis: Analysis): Scene[];
  /** Returns whether the key meant something here. */
  onKey(event: KeyboardEvent, analysis: Analysis): boolean;
}

/** A part that is simply rebuilt, whenever one of its `inputs` changes. */
export function rebuilt(
  host: HTMLElement,
  inputs: (analysis: Analysis) => unknown[],
  build: (analysis: Analysis) => void,
): Part {
  let last: unknown[] = [];
  return {
    element: host,
    draw(analysis) {
      const current = [analysis, ...inputs(analysis)];
      if (current.some((input, i) => input !== last[i])) build(analysis);
      last = current;
    },
  };
}
