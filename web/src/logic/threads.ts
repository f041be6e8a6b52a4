// Splits a series by thread, and tells which threads only wait.

import { type Labels, Origin, type Profile, type Series } from "../data/profile";

export interface Thread {
  name: string;
  /** The filter (KEY=VALUE) that selects it, or "" in a profile that does not tell threads apart. */
  label: string;
  isMain: boolean;
  weight: number;
  labelSets: number[];
  /** Indexes into the series, in time order. */
  samples: Int32Array;
}

const IDLE_SHARE = 0.6;

function describe(labels: Labels): Pick<Thread, "name" | "label" | "isMain"> {
  const tid = labels.get("tid");
  const name = labels.get("thread") ?? labels.get("process");
  if (tid) return { name: `${name ?? "thread"} ${tid}`, label: `tid=${tid}`, isMain: tid === labels.get("pid") };
  const key = labels.has("thread") ? "thread" : "process";
  return { name: name ?? "all threads", label: name ? `${key}=${name}` : "", isMain: false };
}

/** Heaviest first. */
export function splitByThread(labelSets: Labels[], series: Series): Thread[] {
  const byLabel = new Map<string, Thread & { length: number }>();
  const threadOf = labelSets.map((labels, labelSet) => {
    const identity = describe(labels);
    const fresh = { ...identity, weight: 0, labelSets: [], samples: new Int32Array(), length: 0 };
    const thread = byLabel.get(identity.label) ?? fresh;
    byLabel.set(identity.label, thread);
    // A thread that renames itself is best known by its last name.
    thread.name = identity.name;
    thread.labelSets.push(labelSet);
    return thread;
  });
  for (let i = 0; i < series.node.length; i++) threadOf[series.labelSet[i]].length++;
  const threads = [...byLabel.values()].filter((thread) => thread.length > 0);
  for (const thread of threads) {
    thread.samples = new Int32Array(thread.length);
    thread.length = 0;
  }
  for (let i = 0; i < series.node.length; i++) {
    const thread = threadOf[series.labelSet[i]];
    thread.samples[thread.length++] = i;
    thread.weight += series.weight[i];
  }
  return threads.sort((a, b) => b.weight - a.weight);
}

/**
 * A thread is idle when it mostly waits, and either never runs the user's code or is a helper that never
 * leaves one spot. When every thread is like that, the waiting is the story and none counts as idle.
 */
export function idleThreads({ nodes, functions, labelSets }: Profile, series: Series, threads: Thread[]): Thread[] {
  const waits = new Uint8Array(nodes.fn.length);
  const inUserCode = new Uint8Array(nodes.fn.length);
  for (let node = 1; node < nodes.fn.length; node++) {
    const origin = functions.origin[nodes.fn[node]];
    waits[node] = functions.waits[nodes.fn[node]] | (origin === Origin.User ? 0 : waits[nodes.parent[node]]);
    inUserCode[node] = Number(origin === Origin.User) | inUserCode[nodes.parent[node]];
  }
  const waiting = (i: number): boolean => {
    const state = labelSets[series.labelSet[i]].get("state");
    return state ? state !== "running" && state !== "runqueue" : waits[series.node[i]] === 1;
  };
  const idle = threads.filter(({ samples, weight, isMain }) => {
    const waited = samples.reduce((sum, i) => sum + (waiting(i) ? series.weight[i] : 0), 0);
    if (waited < IDLE_SHARE * weight) return false;
    const staysPut = samples.every((i) => series.node[i] === series.node[samples[0]]);
    return (staysPut && !isMain) || !samples.some((i) => inUserCode[series.node[i]]);
  });
  return idle.length < threads.length ? idle : [];
}
