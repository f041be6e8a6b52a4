// Slides the selected range along the recording, so that the views are seen changing.

import type { Range } from "../data/profile";
import { fitted, span } from "../logic/range";
import type { Store } from "./store";

const SECONDS_TO_CROSS = 12;

export class Player {
  private frame = 0;

  constructor(private readonly store: Store) {}

  get playing(): boolean {
    return this.frame !== 0;
  }

  stop(): void {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    this.store.notifySoon();
  }

  /** Goes on from the selected range, or starts with the first tenth of `bounds`. */
  toggle(bounds: Range): void {
    if (this.playing) {
      this.stop();
      return;
    }
    const chosen = this.store.state.range;
    const length = chosen && span(chosen) < span(bounds) ? span(chosen) : span(bounds) / 10;
    const from = chosen && chosen.to < bounds.to ? chosen.from : bounds.from;
    const started = performance.now();
    let shown = fitted(from, length, bounds);
    const step = (): void => {
      const travelled = ((performance.now() - started) / 1000 / SECONDS_TO_CROSS) * span(bounds);
      if (this.store.state.range !== shown || shown.to >= bounds.to - length * 1e-9) {
        this.stop();
        return;
      }
      shown = fitted(from + travelled, length, bounds);
      this.store.amend({ range: shown });
      this.frame = requestAnimationFrame(step);
    };
    this.frame = requestAnimationFrame(step);
    this.store.set({ range: shown });
  }
}
