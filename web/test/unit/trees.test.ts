import assert from "node:assert/strict";
import { test } from "node:test";
import { inheritedKinds } from "../../src/logic/inherit";
import { findPath, functionKey, pathKey } from "../../src/logic/keys";
import { layOut } from "../../src/logic/layout";
import { matchedWeight, matchingCalls } from "../../src/logic/search";
import { tableRows } from "../../src/logic/table";
import { analyse, folded, pathOf } from "./fixture";

test("calls of one function at different lines are one box", () => {
  assert.deepEqual(folded(analyse({ "main:1;a:5": 2, "main:2;a:6": 3, "main:2": 1 })), { main: 1, "main;a": 5 });
});

test("the reversed graph merges from the leaves", () => {
  const analysis = analyse({ "main;a;copy": 2, "main;b;copy": 3, "main;a": 1 }, "reversed=1");
  assert.deepEqual(folded(analysis), { "copy;a;main": 2, "copy;b;main": 3, "a;main": 1 });
});

test("start-up frames are skipped only on the way to the user's code", () => {
  const stacks = { "[app];_start;_load;main;_eval;f": 5, "[app];_start;_load": 2, "[app];[cut];_x;g": 1 };
  assert.deepEqual(folded(analyse(stacks)), { "[app];main;_eval;f": 5, "[app];_start;_load": 2, "[app];[cut];g": 1 });
  assert.deepEqual(folded(analyse(stacks, "runtime=all")), stacks);
});

test("hiding the runtime gives its cost to the caller, and keeps the collector", () => {
  const analysis = analyse({ "_start;main;_eval;f;_eval": 5, "_start;main;_eval;_collect": 2 }, "runtime=hide");
  assert.deepEqual(folded(analysis), { "main;f": 5, "main;_collect": 2 });
});

test("folding removes direct and mutual recursion, and nothing else", () => {
  const analysis = analyse({ "m;f;f;f;g": 1, "m;a;b;a;b;a;b;c": 2, "m;each;x;each;y": 4 }, "fold=1");
  assert.deepEqual(folded(analysis), { "m;f;g": 1, "m;a;b;c": 2, "m;each;x;each;y": 4 });
});

test("a function's total counts each stack once", () => {
  const { profile, functions } = analyse({ "m;f;g;f": 3, "m;f;f;g": 4, "m;g": 5 });
  const costs = (name: string): number[] =>
    [functions.after.self, functions.after.total].map(({ weight }) => weight[profile.functions.name.indexOf(name)]);
  assert.deepEqual(
    [costs("f"), costs("g"), costs("m")],
    [
      [3, 7],
      [9, 12],
      [0, 12],
    ],
  );
});

test("the table sorts by each column and follows the search", () => {
  const names = (fragment: string): string => {
    const analysis = analyse({ "m;b": 3, "m;a;c": 5, "m;a": 1 }, `view=table&${fragment}`);
    return tableRows(analysis)
      .map((fn) => analysis.profile.functions.name[fn])
      .join("");
  };
  assert.deepEqual(["", "sort=total", "sort=name", "ascending=1", "search=[ab]"].map(names), [
    "cbam",
    "macb",
    "abcm",
    "mabc",
    "ba",
  ]);
});

test("callers, callees and lines of one function", () => {
  const analysis = analyse({ "m;a;f:7;x": 2, "m;b;f:8": 3, "m;b;f:7;f:9;y": 4, "m;z": 1 }, "view=function&fold=1");
  const { functions } = analysis.profile;
  analysis.state = { ...analysis.state, fn: functionKey(functions, functions.name.indexOf("f")) };
  assert.deepEqual(folded(analysis, analysis.neighbours("callers")), { "a;m": 2, "b;m": 7 });
  assert.deepEqual(folded(analysis, analysis.neighbours("callees")), { "": 3, x: 2, y: 4 });
  assert.deepEqual(analysis.hotLines, [
    { line: 9, self: 0, total: 4 },
    { line: 8, self: 3, total: 3 },
    { line: 7, self: 0, total: 2 },
  ]);
});

test("boxes are as wide as their weight, and thin ones appear on zooming", () => {
  const analysis = analyse({ "m;b": 7000, "m;a": 2998, "m;thin;x": 1, "m;thin;y": 1 });
  const { tree, sizeOf, profile } = analysis;
  const boxes = (zoomed: typeof tree.root, widestFirst: boolean): string[] =>
    layOut(tree, zoomed, { width: 1000, widestFirst, sizeOf }).boxes.map(
      ({ call, x, width }) => `${pathOf(analysis, call)} ${Math.round(x)} ${Math.round(width)}`,
    );
  assert.deepEqual(boxes(tree.root, false).slice(2), ["m;a 0 300", "m;b 300 700"]);
  assert.deepEqual(boxes(tree.root, true).slice(2), ["m;b 0 700", "m;a 700 300"]);
  const [thin] = layOut(tree, tree.root, { width: 1000, widestFirst: false, sizeOf }).slivers[0].calls;
  assert.equal(findPath(profile.functions, tree, pathKey(profile.functions, thin)), thin);
  assert.deepEqual(boxes(thin, false).slice(3), ["m;thin;x 0 500", "m;thin;y 500 500"]);
});

test("a zoom that no longer exists stops at its deepest part", () => {
  const { tree, profile } = analyse({ "m;a": 1 });
  const [main] = tree.children(tree.root);
  assert.equal(findPath(profile.functions, tree, `${pathKey(profile.functions, main)}.nothing`), main);
});

test("a search counts nested matches once, and lists the widest first", () => {
  const analysis = analyse({ "m;parse;parseInt": 2, "m;x;Parser": 5, "m;y": 3 }, "search=parse");
  assert.ok(analysis.search);
  assert.equal(matchedWeight(analysis.search, analysis.measured.after.self), 7);
  const matches = matchingCalls(analysis.search, analysis.tree, analysis.sizeOf);
  assert.deepEqual(
    matches.map((call) => pathOf(analysis, call)),
    ["m;x;Parser", "m;parse"],
  );
});

test("a capital makes case count, and a broken expression is taken literally", () => {
  const matched = (text: string): number => {
    const { search, measured } = analyse({ "parse(": 2, Parser: 5 }, `search=${text}`);
    return search ? matchedWeight(search, measured.after.self) : NaN;
  };
  assert.deepEqual(["Parse", "parse(", "^p.*r$"].map(matched), [5, 2, 5]);
});

test("what only the collector calls is the collector's", () => {
  const { profile } = analyse({ "_collect;_mark;_copy": 1, "main;_copy": 1 });
  const kinds = inheritedKinds(profile);
  assert.deepEqual(
    profile.functions.name.filter((_, fn) => kinds[fn] === "gc"),
    ["_collect", "_mark"],
  );
});
