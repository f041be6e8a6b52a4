// Numbers and names as people read them.

import { NANOSECONDS } from "../data/profile";

function threeDigits(value: number): string {
  return value.toFixed(value >= 99.95 || value === 0 ? 0 : value >= 9.995 ? 1 : 2);
}

export function formatCount(count: number): string {
  // Folded files may hold fractions. This is by hand because setting up Intl takes longer than drawing a graph.
  if (count < 100) return String(+count.toFixed(2));
  return count.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatSeconds(seconds: number): string {
  if (seconds >= 7200) return `${threeDigits(seconds / 3600)} h`;
  if (seconds >= 120) return `${threeDigits(seconds / 60)} min`;
  if (seconds >= 0.9995 || seconds === 0) return `${threeDigits(seconds)} s`;
  if (seconds >= 0.9995e-3) return `${threeDigits(seconds * 1e3)} ms`;
  return seconds >= 0.9995e-6 ? `${threeDigits(seconds * 1e6)} µs` : `${Math.round(seconds * 1e9)} ns`;
}

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${Math.round(bytes)} B` : `${threeDigits(bytes / 1024 ** power)} ${units[power]}`;
}

export function formatWeight(weight: number, unit: string): string {
  if (unit === NANOSECONDS) return formatSeconds(weight / 1e9);
  return unit === "bytes" ? formatBytes(weight) : formatCount(weight);
}

/** With the unit's name where the number alone does not show it. */
export function formatAmount(weight: number, unit: string): string {
  if (unit === "samples") return plural(weight, "sample");
  return unit === NANOSECONDS || unit === "bytes" ? formatWeight(weight, unit) : `${formatCount(weight)} ${unit}`;
}

export function formatChange(change: number, unit: string): string {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + formatWeight(Math.abs(change), unit);
}

export function formatShare(part: number, whole: number): string {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** A time from the start, with just enough digits to tell it from one that is `step` seconds away. */
export function formatOffset(seconds: number, step: number): string {
  const digits = Math.min(6, Math.max(0, Math.ceil(-Math.log10(step) - 1e-9)));
  const rounded = Number(seconds.toFixed(digits));
  if (rounded < 60 && step < 60) return `${rounded.toFixed(digits)} s`;
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** Local time, as 2025-03-01 14:05:09. */
export function formatDate(unixSeconds: number): string {
  return new Date(unixSeconds * 1000).toLocaleString("sv-SE");
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

const FEWEST_CHARACTERS = 4;

/** Fits `text` in `width` by cutting out its middle, since the end of a name says the most. */
export function elide(text: string, width: number, widthOf: (character: string) => number): string {
  const characters = Array.from(text);
  if (characters.reduce((sum, character) => sum + widthOf(character), 0) <= width) return text;
  // The file after a script's function says less than the function, so that goes first.
  const file = / \([^() ]+[.:][^() ]+\)$/.exec(text);
  if (file && file.index > 0) return elide(text.slice(0, file.index), width, widthOf);
  let room = width - widthOf("…");
  let head = 0;
  let tail = characters.length;
  for (let kept = 0; head < tail; kept++) {
    const fromStart = kept % 3 === 1;
    room -= widthOf(characters[fromStart ? head : tail - 1]);
    if (room < 0) break;
    if (fromStart) head++;
    else tail--;
  }
  if (head + characters.length - tail < FEWEST_CHARACTERS) return "";
  return `${characters.slice(0, head).join("")}…${characters.slice(tail).join("")}`;
}
