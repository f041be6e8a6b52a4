// A profile as the page holds it: columns of typed arrays, so that a million stack nodes cost no objects.

/** Whose code a function is. The numbers are those of `enum code_origin` in src/analyze/code.h. */
export const Origin = { User: 0, Library: 1, Runtime: 2, Marker: 3 } as const;

export const NANOSECONDS = "nanoseconds";

/** Function 0 and node 0 stand for the whole profile. */
export const ROOT = 0;

/** Sorted by name, so comparing two ids compares their names. */
export interface Functions {
  name: string[];
  file: string[];
  module: string[];
  kind: string[];
  origin: Uint8Array;
  /** 1 for a function in which a thread sleeps. */
  waits: Uint8Array;
}

/** The stacks as a prefix tree. A node's parent always comes before it. */
export interface Nodes {
  parent: Int32Array;
  fn: Int32Array;
  line: Int32Array;
  inlined: Uint8Array;
}

export interface Finding {
  id: string;
  title: string;
  text: string;
  remedy: string;
  share: number;
  /** The series that shows it. */
  kind: string;
  /** The function that it is about, or ROOT. */
  fn: number;
}

/** The samples of one kind, in time order where they have times. */
export interface Series {
  kind: string;
  unit: string;
  /** Whether this is the earlier side of a page that compares two profiles. */
  before: boolean;
  findings: Finding[];
  /** Seconds from the profile's start; empty when the samples have no times. */
  time: Float64Array;
  node: Int32Array;
  labelSet: Int32Array;
  count: Float64Array;
  weight: Float64Array;
}

export type Labels = ReadonlyMap<string, string>;

export interface RuntimeEvent {
  type: string;
  time: number;
  duration: number;
  pid: number;
  detail: string;
}

/** One process's resident memory at one moment. */
export interface MemoryReading {
  time: number;
  pid: number;
  bytes: number;
}

export interface ColorGroup {
  pattern: string;
  color: string;
  /** The functions that the pattern matches. wick matches them, so the syntax is that of its other flags. */
  functions: number[];
}

export interface Summary {
  title: string;
  /** Short phrases about the recording: its format, engine, rate and losses. */
  facts: string[];
  /** Unix seconds, or 0 when the profile does not say. */
  start: number;
  duration: number;
  groups: ColorGroup[];
  /** Whether the page holds two profiles, and whether it opens comparing their shares. */
  comparesProfiles: boolean;
  normalize: boolean;
}

export interface Profile extends Summary {
  functions: Functions;
  nodes: Nodes;
  labelSets: Labels[];
  series: Series[];
  events: RuntimeEvent[];
  memory: MemoryReading[];
}

/** Seconds from the profile's start; `from` is included and `to` is not. */
export interface Range {
  from: number;
  to: number;
}
