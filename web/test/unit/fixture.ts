// Builds small profiles from folded stacks.

import { NANOSECONDS, Origin, type Profile, type Series } from "../../src/data/profile";
import { Analysis } from "../../src/logic/analysis";
import { parseFragment } from "../../src/logic/state";
import type { Call, CallTree } from "../../src/logic/tree";

export interface Row {
  /** Root first. A frame may end in :LINE; a name that starts with _ is the runtime's, and with [ a marker. */
  stack: string;
  weight: number;
  count?: number;
  time?: number;
  labels?: Record<string, string>;
}

function originOf(name: string): number {
  if (name === "all" || name.startsWith("[")) return Origin.Marker;
  return name.startsWith("_") ? Origin.Runtime : Origin.User;
}

export function profileOf(rows: Row[], kind = "cpu"): Profile {
  const names = ["all", ...[...new Set(rows.flatMap((row) => row.stack.replace(/:\d+/g, "").split(";")))].sort()];
  const nodes = [{ parent: 0, fn: 0, line: 0 }];
  const push = (parent: number, frame: string): number => {
    const [name, line = "0"] = frame.split(":");
    const node = { parent, fn: names.indexOf(name), line: Number(line) };
    const known = nodes.findIndex((other) => JSON.stringify(other) === JSON.stringify(node));
    return known > 0 ? known : nodes.push(node) - 1;
  };
  const times = rows.flatMap((row) => row.time ?? []);
  const series: Series = {
    kind,
    unit: NANOSECONDS,
    before: false,
    findings: [],
    time: Float64Array.from(times),
    node: Int32Array.from(rows, (row) => row.stack.split(";").reduce(push, 0)),
    labelSet: Int32Array.from(rows.keys()),
    count: Float64Array.from(rows, (row) => row.count ?? 1),
    weight: Float64Array.from(rows, (row) => row.weight),
  };
  return {
    title: "test",
    facts: [],
    start: 0,
    duration: times.length > 0 ? Math.max(...times) + 1 : 0,
    groups: [],
    comparesProfiles: false,
    normalize: false,
    functions: {
      name: names,
      file: names.map(() => ""),
      module: names.map(() => ""),
      kind: names.map((name) => (name === "_collect" ? "gc" : "native")),
      origin: Uint8Array.from(names, originOf),
      waits: Uint8Array.from(names, (name) => Number(name === "_sleep")),
    },
    nodes: {
      parent: Int32Array.from(nodes, (node) => node.parent),
      fn: Int32Array.from(nodes, (node) => node.fn),
      line: Int32Array.from(nodes, (node) => node.line),
      inlined: new Uint8Array(nodes.length),
    },
    labelSets: rows.map((row) => new Map(Object.entries(row.labels ?? {}))),
    series: [series],
    events: [],
    memory: [],
  };
}

export function analyse(stacks: Record<string, number> | Row[], fragment = "", kind = "cpu"): Analysis {
  const rows = Array.isArray(stacks) ? stacks : Object.entries(stacks).map(([stack, weight]) => ({ stack, weight }));
  return new Analysis(profileOf(rows, kind), parseFragment(fragment));
}

export function pathOf({ profile }: Analysis, call: Call): string {
  return call
    .path()
    .slice(1)
    .map(({ fn }) => profile.functions.name[fn])
    .join(";");
}

/** A tree as folded stacks again. */
export function folded(analysis: Analysis, tree: CallTree = analysis.tree): Record<string, number> {
  const calls = [tree.root];
  for (const call of calls) calls.push(...tree.children(call));
  const entries = calls.map((call) => [pathOf(analysis, call), tree.remainder(call, "after").weight] as const);
  return Object.fromEntries(entries.filter(([, weight]) => weight > 0));
}
