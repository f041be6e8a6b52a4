// The merged trees that flame graphs draw. A node's children are worked out when first asked for, so the cost of
// a view follows what is on the screen and not the size of the profile.

import { type Nodes, ROOT } from "../data/profile";
import type { Amount, Amounts, Sides } from "./measure";
import type { Shape } from "./shape";

/** One box: calls of one function along one path. */
export class Call {
  readonly depth: number;
  readonly after: Amount = { weight: 0, samples: 0 };
  readonly before: Amount = { weight: 0, samples: 0 };
  /** The stack nodes merged here, and for each the node whose amount it carries. */
  readonly members: number[] = [];
  readonly sources: number[] = [];
  children: Call[] | null = null;

  constructor(
    readonly fn: number,
    readonly parent: Call | null,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** From the root down to this call. */
  path(): Call[] {
    const calls: Call[] = [this];
    for (let call = this.parent; call; call = call.parent) calls.push(call);
    return calls.reverse();
  }
}

export class CallTree {
  readonly root: Call;

  /**
   * Merges the subtrees ("callees") or the stacks ("callers") of the nodes in `seeds` under a root for `fn`.
   * In "leaves", each seed is itself the first step away from the root, which makes the reversed graph.
   */
  constructor(
    readonly direction: "callees" | "callers" | "leaves",
    readonly nodes: Nodes,
    private readonly shape: Shape,
    private readonly amounts: Sides<Amounts>,
    fn: number,
    seeds: Iterable<number>,
  ) {
    this.root = new Call(fn, null);
    for (const node of seeds) this.add(this.root, node, node);
  }

  /** In the order of their names. */
  children(call: Call): Call[] {
    return (call.children ??= this.expand(call));
  }

  /** What is left of a call after its children. In a tree of callees that is its own cost. */
  remainder(call: Call, side: "before" | "after"): Amount {
    const left = { ...call[side] };
    for (const child of this.children(call)) {
      left.weight -= child[side].weight;
      left.samples -= child[side].samples;
    }
    return left;
  }

  /** The member that carries the most weight, whose line best describes the call. */
  heaviestMember(call: Call): number {
    if (call.members.length < 2) return call.members.at(0) ?? ROOT;
    const weightOf = (index: number): number => this.amounts.after.weight[call.sources[index]];
    return call.members[call.members.reduce((best, _, index) => (weightOf(index) > weightOf(best) ? index : best), 0)];
  }

  private add(call: Call, member: number, source: number): void {
    const { after, before } = this.amounts;
    call.members.push(member);
    call.sources.push(source);
    call.after.weight += after.weight[source];
    call.after.samples += after.samples[source];
    if (!before) return;
    call.before.weight += before.weight[source];
    call.before.samples += before.samples[source];
  }

  private expand(call: Call): Call[] {
    const { after, before } = this.amounts;
    const { parent, firstChild, nextSibling } = this.shape;
    const byFunction = new Map<number, Call>();
    const visit = (node: number, source: number): void => {
      if (node === ROOT || !(after.weight[source] || before?.weight[source])) return;
      const fn = this.nodes.fn[node];
      let child = byFunction.get(fn);
      if (!child) byFunction.set(fn, (child = new Call(fn, call)));
      this.add(child, node, source);
    };
    call.members.forEach((member, index) => {
      if (this.direction === "callees") {
        for (let node = firstChild[member]; node !== ROOT; node = nextSibling[node]) visit(node, node);
      } else {
        visit(this.direction === "leaves" && !call.parent ? member : parent[member], call.sources[index]);
      }
    });
    return [...byFunction.values()].sort((a, b) => a.fn - b.fn);
  }
}

/** The nodes at which some sample ends. */
export function leafNodes({ after, before }: Sides<Amounts>): number[] {
  const leaves = [];
  for (let node = 0; node < after.weight.length; node++) {
    if (after.weight[node] || before?.weight[node]) leaves.push(node);
  }
  return leaves;
}
