// A scrolling canvas that paints a scene. Only the rows in sight are painted, so depth costs nothing.

import { inkOn } from "../logic/colors";
import type { Box } from "../logic/layout";
import { FONT, LABEL_PADDING, ROW_HEIGHT, type Scene, type Tile, tileLabel } from "../logic/scene";
import { cssColor, element, type Point, pointIn, resetCanvas } from "./dom";
import { paintRows } from "./rows";
import { hideTooltip, showTooltip } from "./tooltip";

const ruler = document.createElement("canvas").getContext("2d");
const characterWidths = new Map<string, number>();

export function characterWidth(character: string): number {
  let width = characterWidths.get(character);
  if (width === undefined) {
    if (ruler) ruler.font = FONT;
    width = ruler?.measureText(character).width ?? 7;
    characterWidths.set(character, width);
  }
  return width;
}

export class Surface {
  readonly canvas = element("canvas");
  private readonly cursor = element("div", { class: "cursor", hidden: "" });
  private readonly content = element("div", { class: "content" }, this.canvas, this.cursor);
  readonly element: HTMLElement;
  scene: Scene = { width: 0, rows: 0, upward: false, tiles: [] };
  private height = 0;
  private inSight = 0;
  /** How far the view is scrolled away from the root's row. */
  private fromRoot = 0;

  constructor(name: string, onHover: (at: Point, event: MouseEvent) => void) {
    this.element = element("div", { class: "surface", tabindex: "0", role: "img", "aria-label": name }, this.content);
    this.element.addEventListener("scroll", () => {
      // A change of size scrolls too, and that is not the user's wish.
      if (this.element.clientHeight === this.inSight) this.noteScroll();
      this.paint();
    });
    this.canvas.addEventListener("mousemove", (event) => onHover(pointIn(this.canvas, event), event));
    this.canvas.addEventListener("mouseleave", () => {
      hideTooltip();
      this.mark(null);
    });
  }

  get width(): number {
    return Math.max(1, this.element.clientWidth);
  }

  /** Keeps the rows that were in sight in place, counting from the root. */
  show(scene: Scene): void {
    const inSight = (this.inSight = this.element.clientHeight);
    this.scene = scene;
    this.height = Math.max(inSight, scene.rows * ROW_HEIGHT);
    this.content.style.height = `${this.height}px`;
    this.element.scrollTop = scene.upward ? this.height - inSight - this.fromRoot : this.fromRoot;
    this.mark(null);
    this.paint();
  }

  /** The row at a point of the canvas. */
  rowAt({ y }: Point): number {
    const offset = y + this.element.scrollTop;
    return Math.floor((this.scene.upward ? this.height - offset : offset) / ROW_HEIGHT);
  }

  /** Moves the keyboard's cursor to a box, and describes it. */
  point(box: Box, description: HTMLElement[]): void {
    this.reveal(box.row);
    this.mark(box);
    const { left, top } = this.cursor.getBoundingClientRect();
    showTooltip(left, top + 8, ...description);
  }

  /** Outlines a box. */
  mark(box: Box | null): void {
    this.cursor.hidden = !box;
    if (box) {
      const place = { left: `${box.x}px`, top: `${this.topOf(box.row)}px`, width: `${Math.max(2, box.width - 1)}px` };
      Object.assign(this.cursor.style, place);
    }
  }

  /** Scrolls so that `first` is in sight, with as many as will fit of the rows from there to `last`. */
  reveal(first: number, last = first): void {
    for (const row of [last, first]) {
      const top = this.topOf(row);
      const lowest = top + ROW_HEIGHT - this.element.clientHeight;
      this.element.scrollTop = Math.min(top, Math.max(lowest, this.element.scrollTop));
    }
    this.noteScroll();
  }

  private noteScroll(): void {
    const { scrollTop } = this.element;
    this.fromRoot = this.scene.upward ? this.height - this.inSight - scrollTop : scrollTop;
  }

  private topOf(row: number): number {
    return this.scene.upward ? this.height - (row + 1) * ROW_HEIGHT : row * ROW_HEIGHT;
  }

  private paint(): void {
    const { clientHeight, scrollTop } = this.element;
    const context = resetCanvas(this.canvas, this.width, clientHeight);
    const { tiles, upward } = this.scene;
    const topRow = this.rowAt({ x: 0, y: 0.5 });
    const rowCount = Math.ceil(clientHeight / ROW_HEIGHT) + 1;
    const top = this.topOf(topRow) - scrollTop;
    const lineOf = (tile: Tile): number => (upward ? topRow - tile.row : tile.row - topRow);
    const inSight = tiles.filter((tile) => lineOf(tile) >= 0 && lineOf(tile) < rowCount);
    paintRows(context, inSight, { count: rowCount, top, height: ROW_HEIGHT, lineOf });
    context.font = FONT;
    for (const tile of inSight) {
      const label = tileLabel(tile, characterWidth);
      if (!label) continue;
      context.fillStyle = inkOn(tile.color);
      context.fillText(label, tile.x + LABEL_PADDING, top + lineOf(tile) * ROW_HEIGHT + 13);
    }
    if (tiles.length > 0) return;
    context.fillStyle = cssColor("muted");
    context.textAlign = "center";
    context.fillText("No samples in this selection", this.width / 2, clientHeight / 2);
    context.textAlign = "start";
  }
}
