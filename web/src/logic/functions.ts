// Figures by function and by line.

import type { Nodes } from "../data/profile";
import { type Measure, newAmounts } from "./measure";

/** The same measure by function instead of by node. A stack counts once towards each function's total. */
export function byFunction(nodes: Nodes, outermost: Uint8Array, byNode: Measure, functionCount: number): Measure {
  const self = newAmounts(functionCount);
  const total = newAmounts(functionCount);
  for (let node = 1; node < outermost.length; node++) {
    if (byNode.total.weight[node] === 0) continue;
    const fn = nodes.fn[node];
    self.weight[fn] += byNode.self.weight[node];
    self.samples[fn] += byNode.self.samples[node];
    if (!outermost[node]) continue;
    total.weight[fn] += byNode.total.weight[node];
    total.samples[fn] += byNode.total.samples[node];
  }
  return { self, total };
}

/** The outermost calls of one function. */
export function callsOf(nodes: Nodes, outermost: Uint8Array, fn: number): number[] {
  const calls = [];
  for (let node = 1; node < outermost.length; node++) if (nodes.fn[node] === fn && outermost[node]) calls.push(node);
  return calls;
}

export interface HotLine {
  line: number;
  self: number;
  total: number;
}

/** A function's lines, heaviest first. A stack counts towards the line at which it is last in the function. */
export function hotLines(nodes: Nodes, parent: Int32Array, byNode: Measure, fn: number): HotLine[] {
  const lines = new Map<number, HotLine>();
  const innermost = new Int32Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    innermost[node] = nodes.fn[node] === fn ? node : innermost[parent[node]];
    const weight = byNode.self.weight[node];
    const line = nodes.line[innermost[node]];
    if (weight === 0 || line === 0) continue;
    const entry = lines.get(line) ?? { line, self: 0, total: 0 };
    entry.total += weight;
    if (innermost[node] === node) entry.self += weight;
    lines.set(line, entry);
  }
  return [...lines.values()].sort((a, b) => b.total - a.total || a.line - b.line);
}
