import assert from "node:assert/strict";
import { test } from "node:test";
import { layOutThread } from "../../src/logic/chart";
import { histograms, totalMemory } from "../../src/logic/histogram";
import { amountAt } from "../../src/logic/measure";
import { scaled, shifted, ticks } from "../../src/logic/range";
import { isSignificant } from "../../src/logic/significance";
import { analyse, folded, type Row } from "./fixture";

const SECOND = 1e9;

function everySecond(...stacks: string[]): Row[] {
  return stacks.map((stack, time) => ({ stack, time, weight: SECOND }));
}

test("a range includes its start and not its end", () => {
  assert.deepEqual(folded(analyse(everySecond("a", "b", "c", "d"), "range=1_3")), { b: SECOND, c: SECOND });
});

test("a wait that crosses a range's edge keeps the part inside", () => {
  const rows = [
    { stack: "read", time: 0, weight: 3 * SECOND },
    { stack: "lock", time: 3.5, weight: SECOND },
  ];
  assert.deepEqual(folded(analyse(rows, "range=2_4", "offcpu")), { read: SECOND, lock: SECOND / 2 });
});

test("labels filter, and a profile without times ignores ranges and the chart", () => {
  const rows = [
    { stack: "a", weight: 1, labels: { v: "1=x" } },
    { stack: "b", weight: 2, labels: { v: "2" } },
  ];
  const analysis = analyse(rows, "label=v%3D1%3Dx&range=5_6&view=chart");
  assert.deepEqual(folded(analysis), { a: 1 });
  assert.equal(analysis.view, "graph");
});

test("idle helpers are hidden at first, but not a main thread that sleeps", () => {
  const rows = [
    { stack: "main;_sleep", weight: 5, labels: { pid: "1", tid: "1" } },
    { stack: "_pool;_sleep", weight: 6, labels: { pid: "1", tid: "2" } },
    { stack: "worker;_sleep", weight: 7, labels: { pid: "1", tid: "3" } },
  ];
  const total = (fragment: string, kind = "wall"): number => analyse(rows, fragment, kind).total;
  assert.deepEqual([total(""), total("idle=1"), total("label=tid%3D3"), total("", "cpu")], [5, 18, 7, 18]);
  assert.equal(analyse(rows.slice(1), "", "wall").total, 13);
});

test("two ranges are compared by share, and vanished code keeps a width", () => {
  const rows = [
    { stack: "m;old", time: 0, weight: 400, count: 400 },
    { stack: "m;same", time: 0, weight: 400, count: 400 },
    { stack: "m;new", time: 1, weight: 800, count: 800 },
    { stack: "m;same", time: 1, weight: 800, count: 800 },
  ];
  const significant = (fragment: string): string[] => {
    const { comparison, functions, profile } = analyse(rows, `baseline=0_1&range=1_2&${fragment}`);
    return profile.functions.name.filter(
      (_, fn) =>
        comparison &&
        isSignificant(comparison, amountAt(functions.before?.self, fn), amountAt(functions.after.self, fn)),
    );
  };
  assert.deepEqual(significant(""), ["new", "old"]);
  assert.deepEqual(significant("scale=absolute"), ["new", "old", "same"]);
  const { tree, sizeOf } = analyse(rows, "baseline=0_1&range=1_2");
  assert.deepEqual(tree.children(tree.children(tree.root)[0]).map(sizeOf), [800, 800, 1600]);
});

test("the chart merges neighbouring samples and leaves gaps open", () => {
  const rows = [...everySecond("m;a", "m;a", "m;b"), { stack: "m;a", time: 9, weight: SECOND }];
  const { profile, shape, series, labelSets, threads } = analyse(rows, "view=chart");
  const source = { nodes: profile.nodes, shape, series, labelSets };
  const boxes = layOutThread(source, threads[0].samples, { from: 0, to: 10 }, 80);
  const described = boxes.map(
    ({ node, x, width }) => `${profile.functions.name[profile.nodes.fn[node]]} ${x} ${width}`,
  );
  assert.deepEqual(described, ["m 0 24", "a 0 16", "b 16 8", "m 72 8", "a 72 8"]);
});

test("a long wait is spread over the bins that it covers", () => {
  const { series } = analyse([{ stack: "read", time: 0.5, weight: 2 * SECOND }], "", "offcpu");
  const [bins] = histograms(series, { range: { from: 1, to: 4 }, count: 3 }, 1, () => 0);
  assert.deepEqual([...bins], [SECOND, SECOND / 2, 0]);
});

test("memory adds up the processes that still report", () => {
  const readings = [
    [0, 1, 10],
    [0, 2, 5],
    [1, 1, 20],
    [4, 1, 30],
  ].map(([time, pid, bytes]) => ({ time, pid, bytes }));
  assert.deepEqual(
    totalMemory(readings).map(({ bytes }) => bytes),
    [10, 15, 25, 30],
  );
});

test("ranges stay inside the recording, and ticks are round", () => {
  const bounds = { from: 0, to: 10 };
  assert.deepEqual(shifted({ from: 6, to: 9 }, 1, bounds), { from: 7, to: 10 });
  assert.deepEqual(scaled({ from: 2, to: 6 }, 0.5, 0, bounds), { from: 2, to: 4 });
  assert.deepEqual(scaled({ from: 2, to: 6 }, 9, 0.5, bounds), bounds);
  assert.deepEqual(ticks({ from: 10, to: 3600 }, 4).times, [900, 1800, 2700, 3600]);
});
