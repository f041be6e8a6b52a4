// Only a collector's or compiler's entry points are known by name. What they alone call is theirs too.

import { Origin, type Profile } from "../data/profile";

const INHERITED = ["gc", "compiler"];

/** Each function's kind, where VM code that runs only under the collector, or only the compiler, counts as that. */
export function inheritedKinds({ functions, nodes }: Profile): string[] {
  const own = Uint8Array.from(functions.kind, (kind) => INHERITED.indexOf(kind) + 1);
  if (own.every((mark) => mark === 0)) return functions.kind;
  const under = new Uint8Array(nodes.fn.length);
  const seenUnder = new Uint8Array(own.length);
  for (let node = 1; node < nodes.fn.length; node++) {
    under[node] = own[nodes.fn[node]] || under[nodes.parent[node]];
    seenUnder[nodes.fn[node]] |= 1 << under[node];
  }
  return functions.kind.map((kind, fn) => {
    const isVm = functions.origin[fn] === Origin.Runtime && (kind === "native" || kind === "go");
    return (isVm && INHERITED.find((_, index) => seenUnder[fn] === 2 << index)) || kind;
  });
}
