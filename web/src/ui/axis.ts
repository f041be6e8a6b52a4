// Time along a canvas.

import type { Range } from "../data/profile";
import { formatOffset } from "../logic/format";
import { span, ticks } from "../logic/range";
import { cssColor } from "./dom";

export const AXIS_HEIGHT = 16;
export const SMALL_FONT = "11px system-ui, sans-serif";
const TICK_SPACING = 90;

export class Axis {
  constructor(
    readonly range: Range,
    readonly left: number,
    readonly width: number,
  ) {}

  xOf(time: number): number {
    return this.left + ((time - this.range.from) / span(this.range)) * this.width;
  }

  timeAt(x: number): number {
    return this.range.from + Math.min(1, Math.max(0, (x - this.left) / this.width)) * span(this.range);
  }

  /** Labels along the top, with grid lines down to `height`. */
  draw(context: CanvasRenderingContext2D, height: number, label = formatOffset): void {
    const { step, times } = ticks(this.range, this.width / TICK_SPACING);
    const [line, text] = [cssColor("line"), cssColor("muted")];
    context.font = SMALL_FONT;
    for (const time of times) {
      const x = Math.round(this.xOf(time));
      context.fillStyle = line;
      context.fillRect(x, 2, 1, height - 2);
      context.fillStyle = text;
      const caption = label(time, step);
      if (x + 4 + context.measureText(caption).width < this.left + this.width) context.fillText(caption, x + 4, 11);
    }
  }
}
