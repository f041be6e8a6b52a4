// Places a call tree's boxes across a width, leaving out what is too thin to see.

import type { Call, CallTree } from "./tree";

export interface Box {
  x: number;
  width: number;
  row: number;
}

export interface CallBox extends Box {
  call: Call;
}

/** Neighbouring calls that are each too thin for a box. */
export interface Sliver extends Box {
  calls: Call[];
}

export interface Layout {
  boxes: CallBox[];
  slivers: Sliver[];
  rows: number;
}

export interface LayoutOptions {
  width: number;
  widestFirst: boolean;
  sizeOf: (call: Call) => number;
}

const THINNEST = 1.5;

/** A call's children as they stand from left to right. */
function orderedChildren(tree: CallTree, call: Call, options: Omit<LayoutOptions, "width">): Call[] {
  const children = tree.children(call).filter((child) => options.sizeOf(child) > 0);
  return options.widestFirst ? children.sort((a, b) => options.sizeOf(b) - options.sizeOf(a)) : children;
}

/** `zoomed` fills the width, and its callers lie under it. */
export function layOut(tree: CallTree, zoomed: Call, options: LayoutOptions): Layout {
  const boxes = zoomed.path().map((call) => ({ x: 0, width: options.width, row: call.depth, call }));
  const slivers: Sliver[] = [];
  const scale = options.width / options.sizeOf(zoomed);
  for (let next = boxes.length - 1; next < boxes.length; next++) {
    let { x } = boxes[next];
    let sliver: Sliver | null = null;
    for (const call of orderedChildren(tree, boxes[next].call, options)) {
      const width = options.sizeOf(call) * scale;
      if (width >= THINNEST) {
        boxes.push({ x, width, row: call.depth, call });
        sliver = null;
      } else {
        if (!sliver) slivers.push((sliver = { x, width: 0, row: call.depth, calls: [] }));
        sliver.width += width;
        sliver.calls.push(call);
      }
      x += width;
    }
  }
  return { boxes, slivers, rows: Math.max(boxes[boxes.length - 1].row, slivers.at(-1)?.row ?? 0) + 1 };
}

export function boxAt<T extends Box>(boxes: T[], x: number, row: number): T | undefined {
  return boxes.find((box) => box.row === row && x >= box.x && x < box.x + box.width);
}

/** The box that an arrow key leads to: the next in the row, or the widest that touches it in the next row. */
export function boxBeside<T extends Box>(boxes: T[], from: T, key: string, upward: boolean): T | undefined {
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const row = boxes.filter((box) => box.row === from.row);
    return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
  }
  const direction = (key === "ArrowUp") === upward ? 1 : -1;
  const overlap = (box: T): number => Math.min(box.x + box.width, from.x + from.width) - Math.max(box.x, from.x);
  const ahead = boxes.filter((box) => (box.row - from.row) * direction > 0 && overlap(box) > 0.01);
  return ahead.sort((a, b) => (a.row - b.row) * direction || overlap(b) - overlap(a)).at(0);
}
