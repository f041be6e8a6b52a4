// What each colour means. The hues follow Okabe and Ito's palette and also differ in lightness, so that they stay
// apart for the colour-blind.

import { Origin, type Profile } from "../data/profile";
import { baseName } from "./format";
import { hashText } from "./keys";
import { kindPattern } from "./search";

export interface LegendEntry {
  name: string;
  color: string;
  /** What to search for to find these frames, where a search can. */
  search?: string;
}

export interface Palette {
  colorOf: (fn: number) => string;
  legend: LegendEntry[];
}

const NEUTRAL = "#b9bec7";

export const FRAME_KINDS = new Map([
  ["python", { name: "Python", color: "#56a8e9" }],
  ["js", { name: "JavaScript", color: "#f0d742" }],
  ["java", { name: "Java", color: "#2fb98f" }],
  ["go", { name: "Go", color: "#6fd6e3" }],
  ["jit", { name: "JIT code", color: "#b5d56a" }],
  ["native", { name: "Native", color: "#f09a5b" }],
  ["gc", { name: "GC", color: "#a03e8c" }],
  ["compiler", { name: "JIT compiler", color: "#9c90f0" }],
  ["kernel", { name: "Kernel", color: "#9c5f33" }],
  ["other", { name: "Other", color: "#e8b765" }],
]);

/** For things told apart by rank: modules, services, event types. */
export const SERIES_COLORS = ["#56a8e9", "#f09a5b", "#2fb98f", "#f0d742", "#a03e8c", "#9c90f0", "#9c5f33", "#6fd6e3"];
export const SLOWER = "#d6402f";
export const FASTER = "#2b7bd1";

export function rankColor(rank: number): string {
  return SERIES_COLORS.at(rank) ?? NEUTRAL;
}

export function kindColor(kind: string): string {
  return FRAME_KINDS.get(kind)?.color ?? NEUTRAL;
}

function channels(color: string): number[] {
  return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

/** `amount` (0 to 1) of the way from one #rrggbb colour to another. */
export function mix(from: string, to: string, amount: number): string {
  const target = channels(to);
  const mixed = channels(from).map((value, i) => Math.round(value + (target[i] - value) * amount));
  return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

/** Relative luminance, as WCAG defines it. */
export function luminance(color: string): number {
  const [red, green, blue] = channels(color).map((value) =>
    value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4,
  );
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/** Black or white, whichever reads better; one of them always reaches a contrast of 4.5. */
export function inkOn(color: string): string {
  return luminance(color) > 0.179 ? "#000000" : "#ffffff";
}

export function backdrop(dark: boolean): string {
  return dark ? "#16181d" : "#ffffff";
}

export function neutral(dark: boolean): string {
  return dark ? "#454b57" : "#d9dce2";
}

/** Red for a rise and blue for a fall; `strength` runs from -1 to 1. */
export function changeColor(strength: number, dark: boolean): string {
  if (strength === 0) return neutral(dark);
  const step = Math.ceil(Math.abs(strength) * 10) / 10;
  return mix(neutral(dark), strength > 0 ? SLOWER : FASTER, 0.25 + 0.75 * step);
}

export function changeLegend(dark: boolean): LegendEntry[] {
  const entries = { New: 1, More: 0.4, "Within noise": 0, Less: -0.4, Gone: -1 };
  return Object.entries(entries).map(([name, strength]) => ({ name, color: changeColor(strength, dark) }));
}

/** Varies a colour a little by name, so that neighbours stand apart, and remembers the result. */
function shaded(profile: Profile, dark: boolean, baseOf: (fn: number) => string | undefined): (fn: number) => string {
  const known = new Map<number, string>();
  const shade = (fn: number): string => {
    const base = baseOf(fn);
    if (!base) return neutral(dark);
    // Moving away from the ink keeps the ink the same for all shades.
    return mix(base, inkOn(inkOn(base)), (hashText(profile.functions.name[fn]) % 5) * 0.045);
  };
  return (fn) => {
    const color = known.get(fn) ?? shade(fn);
    known.set(fn, color);
    return color;
  };
}

/** The runtime's own frames are paler, so that the user's code stands out. */
function byKind(profile: Profile, dark: boolean): Palette {
  const { kind, origin } = profile.functions;
  const present = new Set(kind.filter((_, fn) => origin[fn] !== Origin.Marker));
  const baseOf = (fn: number): string | undefined => {
    if (origin[fn] === Origin.Marker) return undefined;
    const pale = origin[fn] === Origin.Runtime && !["gc", "compiler", "kernel"].includes(kind[fn]);
    return mix(kindColor(kind[fn]), dark ? "#747a87" : "#ffffff", pale ? 0.5 : 0);
  };
  const kinds = [...FRAME_KINDS].filter(([key]) => present.has(key));
  return {
    colorOf: shaded(profile, dark, baseOf),
    legend: kinds.map(([key, entry]) => ({ ...entry, search: kindPattern(key) })),
  };
}

/** A function's binary, or for managed code its package or file. */
export function moduleOf({ functions }: Profile, fn: number): string {
  const kind = functions.kind[fn];
  const name = functions.name[fn];
  if (kind === "java") return /^[a-z]\w*([./][a-z]\w*)?(?=[./])/.exec(name)?.[0] ?? "(default package)";
  if (kind === "go") return /^([^[(]*\/)?[^.]*/.exec(name)?.[0] ?? "";
  const installed = /.*\/(?:node_modules|site-packages|dist-packages)\/((?:@[^/]+\/)?[^/]+)/.exec(functions.file[fn]);
  if (kind === "python" || kind === "js") return installed?.[1] ?? baseName(functions.file[fn]);
  return baseName(functions.module[fn]) || (kind === "kernel" ? "kernel" : "");
}

/** The heaviest modules get a colour each, by the weight of their functions. */
function byModule(profile: Profile, dark: boolean, weight: Float64Array): Palette {
  const modules = profile.functions.name.map((_, fn) => moduleOf(profile, fn));
  const totals = new Map<string, number>();
  modules.forEach((module, fn) => {
    if (module && profile.functions.origin[fn] !== Origin.Marker) {
      totals.set(module, (totals.get(module) ?? 0) + weight[fn]);
    }
  });
  const ranked = [...totals].sort((a, b) => b[1] - a[1]).slice(0, SERIES_COLORS.length);
  const colors = new Map(ranked.map(([module], rank) => [module, rankColor(rank)]));
  return {
    colorOf: shaded(profile, dark, (fn) => colors.get(modules[fn])),
    legend: [...[...colors].map(([name, color]) => ({ name, color })), { name: "Other", color: neutral(dark) }],
  };
}

/** A function that several patterns match takes the first one's colour. */
function byGroup(profile: Profile, dark: boolean): Palette {
  const colors = new Map(
    [...profile.groups].reverse().flatMap(({ functions, color }) => functions.map((fn) => [fn, color] as const)),
  );
  const legend = profile.groups.map(({ pattern, color }) => ({ name: pattern, color, search: pattern }));
  return {
    colorOf: (fn) => colors.get(fn) ?? neutral(dark),
    legend: [...legend, { name: "Other", color: neutral(dark) }],
  };
}

export type Scheme = "kind" | "module" | "group";

/** `weights` gives each function's total, and is called only to rank modules. */
export function palette(profile: Profile, scheme: Scheme, dark: boolean, weights: () => Float64Array): Palette {
  if (scheme === "module") return byModule(profile, dark, weights());
  return scheme === "group" ? byGroup(profile, dark) : byKind(profile, dark);
}
