// Short names for functions and paths in the URL. They come from the function's text and not from its id, so a
// link still works on another recording of the same program.

import { type Functions, Origin } from "../data/profile";
import type { Call, CallTree } from "./tree";

/** FNV-1a. */
export function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

export function functionKey(functions: Functions, fn: number): string {
  // A process, or a function of the kernel, may have the same name as another function.
  const apart = functions.origin[fn] === Origin.Marker || functions.kind[fn] === "kernel";
  return hashText(functions.name[fn] + (apart ? "\0" : "")).toString(36);
}

/** The function with this key, or -1. */
export function findFunction(functions: Functions, key: string): number {
  return key ? functions.name.findIndex((_, fn) => functionKey(functions, fn) === key) : -1;
}

export function pathKey(functions: Functions, call: Call): string {
  const steps = call.path().slice(1);
  return steps.map((step) => functionKey(functions, step.fn)).join(".");
}

/** Follows `key` from the root as far as the tree has it. */
export function findPath(functions: Functions, tree: CallTree, key: string): Call {
  let call = tree.root;
  for (const step of key ? key.split(".") : []) {
    const next = tree.children(call).find((child) => functionKey(functions, child.fn) === step);
    if (!next) break;
    call = next;
  }
  return call;
}
