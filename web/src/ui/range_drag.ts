// Choosing time ranges by dragging, on the timeline or the heat map.

import type { Range } from "../data/profile";
import { fitted, span } from "../logic/range";
import type { State } from "../logic/state";
import type { Point } from "./dom";
import type { Store } from "./store";

export class RangeDrag {
  /** Set by the Compare button: the next drag is a second range, as it is with Shift. */
  comparing = false;

  constructor(private readonly store: Store) {}

  /** A drag makes a new range. Given `movable`, one that starts in a range slides that within those bounds. */
  start(timeAt: (at: Point) => number, from: Point, event: PointerEvent, movable: Range | null) {
    const { range, baseline } = this.store.state;
    const anchor = timeAt(from);
    const second = (event.shiftKey || this.comparing) && range !== null;
    const holds = (candidate: Range | null): boolean => !!candidate && anchor > candidate.from && anchor < candidate.to;
    const changesAt = (time: number): Partial<State> => {
      const held = holds(range) ? range : holds(baseline) ? baseline : null;
      if (held && movable && !second) {
        return { [held === range ? "range" : "baseline"]: fitted(held.from + time - anchor, span(held), movable) };
      }
      const dragged = { from: Math.min(anchor, time), to: Math.max(anchor, time) };
      if (span(dragged) === 0) return {};
      return second ? { baseline: baseline ?? range, range: dragged } : { range: dragged, baseline: null };
    };
    return (to: Point, first: boolean): void => {
      this.comparing = false;
      this.store[first ? "set" : "amend"](changesAt(timeAt(to)));
    };
  }
}
