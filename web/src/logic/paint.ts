// Gives a layout its colours and labels.

import type { Analysis } from "./analysis";
import { backdrop, changeColor, changeLegend, type LegendEntry, mix, neutral } from "./colors";
import type { Box, Layout } from "./layout";
import { INLINED_MARK, type Tile } from "./scene";
import { leadsToMatch } from "./search";
import { changeStrength } from "./significance";
import type { Call, CallTree } from "./tree";

export const MATCH_COLOR = "#e040d0";

export function legend(analysis: Analysis): LegendEntry[] {
  return analysis.comparison && analysis.view !== "chart" ? changeLegend(analysis.dark) : analysis.palette.legend;
}

/** Makes the tile for a stack node. During a search the matches are bright and all else is faded. */
export function tileMaker(analysis: Analysis): (box: Box, fn: number, node: number, color: string) => Tile {
  const { search, dark, profile } = analysis;
  const faded = new Map<string, string>();
  const fade = (color: string): string => {
    const result = faded.get(color) ?? mix(color, backdrop(dark), 0.6);
    faded.set(color, result);
    return result;
  };
  return ({ x, width, row }, fn, node, color) => ({
    x,
    width,
    row,
    color: !search ? color : search.functions[fn] ? MATCH_COLOR : fade(color),
    label: (profile.nodes.inlined[node] ? INLINED_MARK : "") + profile.functions.name[fn],
  });
}

export function paintLayout(analysis: Analysis, tree: CallTree, layout: Layout): Tile[] {
  const { comparison, search, dark, palette } = analysis;
  const makeTile = tileMaker(analysis);
  const colorOf = (call: Call): string =>
    comparison ? changeColor(changeStrength(comparison, call.before, call.after), dark) : palette.colorOf(call.fn);
  const slivers = layout.slivers.map(({ x, width, row, calls }) =>
    search && calls.some((call) => leadsToMatch(search, tree, call))
      ? { x, width: Math.max(1, width), row, label: "", color: MATCH_COLOR }
      : { x, width, row, label: "", color: neutral(dark) },
  );
  const boxes = layout.boxes.map((box) => makeTile(box, box.call.fn, tree.heaviestMember(box.call), colorOf(box.call)));
  return [...boxes, ...slivers];
}
