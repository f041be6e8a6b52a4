// Fills tiles without a canvas call for each. Every row is written as one line of pixels, and the lines are then
// stretched to their height at once, so fifty thousand tiles cost little more than fifty.

import { paintedWidth, type Tile } from "../logic/scene";

const lines = document.createElement("canvas");
const pixels = new Map<string, number>();

/** A #rrggbb colour as its four bytes in an image. */
function pixelOf(color: string): number {
  let pixel = pixels.get(color);
  if (pixel === undefined) {
    const bytes = Uint8Array.from([1, 3, 5], (at) => parseInt(color.slice(at, at + 2), 16));
    pixel = new Uint32Array(Uint8Array.of(...bytes, 255).buffer)[0];
    pixels.set(color, pixel);
  }
  return pixel;
}

export interface Rows {
  count: number;
  top: number;
  height: number;
  /** Which of the rows, counting down from `top`, a tile is in. */
  lineOf: (tile: Tile) => number;
}

export function paintRows(
  context: CanvasRenderingContext2D,
  tiles: Tile[],
  { count, top, height, lineOf }: Rows,
): void {
  const { width } = context.canvas;
  const ratio = devicePixelRatio;
  const image = new ImageData(Math.max(1, width), count);
  const words = new Uint32Array(image.data.buffer);
  for (const tile of tiles) {
    const start = lineOf(tile) * width;
    const right = Math.min(width, Math.round((tile.x + paintedWidth(tile)) * ratio));
    const pixel = pixelOf(tile.color);
    for (let x = Math.round(tile.x * ratio); x < right; x++) words[start + x] = pixel;
  }
  Object.assign(lines, { width: image.width, height: count });
  lines.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(lines, 0, top, width / ratio, count * height);
  for (let line = 1; line <= count; line++) context.clearRect(0, top + line * height - 1, width / ratio, 1);
}
