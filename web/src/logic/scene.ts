// A picture of boxes in rows, which the canvas paints and the export writes as SVG.

import { inkOn, type LegendEntry } from "./colors";
import { elide } from "./format";
import type { Box } from "./layout";

export const ROW_HEIGHT = 19;
/** The room for the names of the timeline's rows. */
export const GUTTER = 124;
export const LABEL_PADDING = 4;
export const FONT = "12px system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif";
/** Put before the name of a function that was inlined into its caller. */
export const INLINED_MARK = "↳ ";

const NARROWEST_LABEL = 28;

export interface Tile extends Box {
  color: string;
  label: string;
}

export interface Scene {
  width: number;
  rows: number;
  /** Whether row 0 is at the bottom. */
  upward: boolean;
  tiles: Tile[];
}

export type CharacterWidth = (character: string) => number;

export function tileLabel(tile: Tile, widthOf: CharacterWidth): string {
  return tile.width < NARROWEST_LABEL ? "" : elide(tile.label, tile.width - 2 * LABEL_PADDING, widthOf);
}

/** Leaves a hairline between neighbours, where the tile can spare one. */
export function paintedWidth(tile: Tile): number {
  return tile.width > 3 ? tile.width - 1 : tile.width;
}

/** XML cannot hold control characters or lone surrogates even when escaped, so they become U+FFFD. */
function escapeXml(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd").replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);
}

function tag(name: string, attributes: Record<string, string | number>, content = ""): string {
  const spell = (value: string | number): string => escapeXml(typeof value === "number" ? value.toFixed(1) : value);
  const spelled = Object.entries(attributes).map(([key, value]) => ` ${key}="${spell(value)}"`);
  return `<${name}${spelled.join("")}>${content}</${name}>`;
}

function tileSvg(tile: Tile, y: number, widthOf: CharacterWidth): string {
  const size = { x: tile.x, y, width: paintedWidth(tile), height: ROW_HEIGHT - 1, fill: tile.color };
  const rectangle = tag("rect", size, tile.label && tag("title", {}, escapeXml(tile.label)));
  const label = tileLabel(tile, widthOf);
  const place = { x: tile.x + LABEL_PADDING, y: y + 13, fill: inkOn(tile.color), "pointer-events": "none" };
  return label ? rectangle + tag("text", place, escapeXml(label)) : rectangle;
}

export interface Sheet {
  title: string;
  background: string;
  legend: LegendEntry[];
  /** Drawn one under another. */
  scenes: Scene[];
}

export function toSvg({ title, background, legend, scenes }: Sheet, widthOf: CharacterWidth): string {
  const fill = inkOn(background);
  const parts = [tag("text", { x: LABEL_PADDING, y: 20, fill, "font-weight": "bold" }, escapeXml(title))];
  let top = 32;
  for (const scene of scenes) {
    for (const tile of scene.tiles) {
      parts.push(tileSvg(tile, top + (scene.upward ? scene.rows - 1 - tile.row : tile.row) * ROW_HEIGHT, widthOf));
    }
    top += scene.rows * ROW_HEIGHT + 8;
  }
  let x = LABEL_PADDING;
  for (const { name, color } of legend) {
    parts.push(tag("rect", { x, y: top, width: 12, height: 12, fill: color }));
    parts.push(tag("text", { x: x + 16, y: top + 10, fill }, escapeXml(name)));
    x += Array.from(name).reduce((sum, character) => sum + widthOf(character), 32);
  }
  const size = { width: Math.max(...scenes.map((scene) => scene.width)), height: top + 20 };
  const content = [tag("rect", { ...size, fill: background }), ...parts].join("\n");
  return tag("svg", { xmlns: "http://www.w3.org/2000/svg", ...size, style: `font: ${FONT}` }, content);
}
