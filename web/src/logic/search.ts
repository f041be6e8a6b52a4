// Finds functions by regular expression, and what share of the profile lies in them.

import { type Profile, ROOT } from "../data/profile";
import type { Amounts } from "./measure";
import type { Shape } from "./shape";
import type { Call, CallTree } from "./tree";

export interface Search {
  /** 1 for each function that matches. */
  functions: Uint8Array;
  /** 1 for each node with a match at or among its callers, and at or among its callees. */
  inCallers: Uint8Array;
  inCallees: Uint8Array;
}

const KIND_PREFIX = "kind:";
const MOST_MATCHES = 500;

export function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The search that finds every frame of one kind, such as "gc". */
export function kindPattern(kind: string): string {
  return KIND_PREFIX + kind;
}

/** Case counts only once the text has a capital. What is no valid expression, such as `push(`, is taken literally. */
function compile(text: string): RegExp {
  const flags = /[A-Z]/.test(text.replace(/\\./g, "")) ? "" : "i";
  try {
    return new RegExp(text, flags);
  } catch {
    return new RegExp(escapePattern(text), flags);
  }
}

export function search({ functions, nodes }: Profile, shape: Shape, text: string): Search {
  const pattern = compile(text);
  const matches = Uint8Array.from(functions.name, (name, fn) =>
    Number(fn !== ROOT && (pattern.test(name) || text === kindPattern(functions.kind[fn]))),
  );
  const inCallers = new Uint8Array(nodes.fn.length);
  const inCallees = new Uint8Array(nodes.fn.length);
  for (let node = 1; node < nodes.fn.length; node++) {
    if (shape.standIn[node] !== node) continue;
    inCallees[node] = matches[nodes.fn[node]];
    inCallers[node] = inCallees[node] | inCallers[shape.parent[node]];
  }
  for (let node = nodes.fn.length - 1; node > ROOT; node--) inCallees[shape.parent[node]] |= inCallees[node];
  return { functions: matches, inCallers, inCallees };
}

/** The weight of the stacks that hold a match, each counted once. */
export function matchedWeight(found: Search, self: Amounts): number {
  let weight = 0;
  for (let node = 0; node < found.inCallers.length; node++) if (found.inCallers[node]) weight += self.weight[node];
  return weight;
}

/** Whether a match is at `call` or anywhere beyond it. */
export function leadsToMatch(found: Search, tree: CallTree, call: Call): boolean {
  const beyond = tree.direction === "callees" ? found.inCallees : found.inCallers;
  return call.members.some((member) => beyond[member]);
}

/** The widest matching calls that are not inside another match, widest first. */
export function matchingCalls(found: Search, tree: CallTree, sizeOf: (call: Call) => number): Call[] {
  const matches: Call[] = [];
  let pending = [tree.root];
  // Each round lowers the bar, so the thin bulk of a huge tree is opened only when the wide part has few matches.
  for (let bar = sizeOf(tree.root); pending.length > 0 && matches.length < MOST_MATCHES; bar /= 4) {
    const thinner = [];
    for (let call = pending.pop(); call; call = pending.pop()) {
      if (sizeOf(call) < bar) thinner.push(call);
      else if (found.functions[call.fn]) matches.push(call);
      else for (const child of tree.children(call)) if (leadsToMatch(found, tree, child)) pending.push(child);
    }
    pending = thinner.filter((call) => sizeOf(call) > 0);
  }
  return matches.sort((a, b) => sizeOf(b) - sizeOf(a)).slice(0, MOST_MATCHES);
}
