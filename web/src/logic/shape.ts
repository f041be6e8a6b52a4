// Rearranges the stack tree without copying it: skipping start-up frames, hiding the runtime, folding recursion.

import { type Nodes, Origin, type Profile, ROOT } from "../data/profile";
import type { State } from "./state";

export interface Shape {
  /** The node that stands for each node: itself, or an ancestor when it was hidden or folded. */
  standIn: Int32Array;
  /** The parent of each node that stands for itself. */
  parent: Int32Array;
  /** Children as linked lists, which end with ROOT. */
  firstChild: Int32Array;
  nextSibling: Int32Array;
}

const LONGEST_CYCLE = 8;

/** The ancestor that `node` repeats when its stack ends with the same few functions twice over, or else `node`. */
function foldedInto(node: number, parent: Int32Array, fn: Int32Array): number {
  let earlier = parent[node];
  for (let period = 1; period <= LONGEST_CYCLE && earlier !== ROOT; period++, earlier = parent[earlier]) {
    let matched = 0;
    for (let a = node, b = earlier; matched < period && b !== ROOT && fn[a] === fn[b]; a = parent[a], b = parent[b]) {
      matched++;
    }
    if (matched === period) return earlier;
  }
  return node;
}

/**
 * Hangs the first function of the user's in each stack directly on the process, past the loader's frames. Stacks
 * that never reach the user's code stay whole, and no weight moves from one function to another.
 */
function parentsPastStartUp({ nodes, functions }: Profile): Int32Array {
  const parent = nodes.parent.slice();
  const reachedUserCode = -1;
  const anchor = new Int32Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    const above = anchor[parent[node]];
    const origin = functions.origin[nodes.fn[node]];
    if (above === reachedUserCode) {
      anchor[node] = reachedUserCode;
    } else if (origin === Origin.User) {
      anchor[node] = reachedUserCode;
      parent[node] = above;
    } else {
      anchor[node] = origin === Origin.Marker && above === parent[node] ? node : above;
    }
  }
  return parent;
}

/** The collector and the compiler are costs in their own right, so they stay when the runtime is hidden. */
function hiddenFunctions({ functions }: Profile): Uint8Array {
  const isCost = (fn: number): boolean => functions.kind[fn] === "gc" || functions.kind[fn] === "compiler";
  return functions.origin.map((origin, fn) => Number(origin === Origin.Runtime && !isCost(fn)));
}

function link(standIn: Int32Array, parent: Int32Array): Shape {
  const firstChild = new Int32Array(parent.length);
  const nextSibling = new Int32Array(parent.length);
  for (let node = parent.length - 1; node > ROOT; node--) {
    if (standIn[node] !== node) continue;
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  return { standIn, parent, firstChild, nextSibling };
}

export function buildShape(profile: Profile, runtime: State["runtime"], fold: boolean): Shape {
  const { fn } = profile.nodes;
  const parent = runtime === "skip" ? parentsPastStartUp(profile) : profile.nodes.parent.slice();
  const hidden = runtime === "hide" ? hiddenFunctions(profile) : null;
  const standIn = new Int32Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    parent[node] = standIn[parent[node]];
    if (hidden?.[fn[node]]) standIn[node] = parent[node];
    else standIn[node] = fold ? foldedInto(node, parent, fn) : node;
  }
  return link(standIn, parent);
}

/** 1 for each node whose function is not already among its callers. Adding up only these counts recursion once. */
export function outermostNodes(nodes: Nodes, shape: Shape, functionCount: number): Uint8Array {
  const outermost = new Uint8Array(nodes.fn.length);
  const onStack = new Int32Array(functionCount);
  let node = shape.firstChild[ROOT];
  while (node !== ROOT) {
    outermost[node] = Number(onStack[nodes.fn[node]]++ === 0);
    let next = shape.firstChild[node];
    for (; next === ROOT && node !== ROOT; node = shape.parent[node]) {
      onStack[nodes.fn[node]]--;
      next = shape.nextSibling[node];
    }
    node = next;
  }
  return outermost;
}
