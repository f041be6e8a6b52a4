import assert from "node:assert/strict";
import { test } from "node:test";
import { ByteReader } from "../../src/data/bytes";
import { describeQuery, formatQuery, parseQuery, viewUrl } from "../../src/fleet/query";
import { Analysis } from "../../src/logic/analysis";
import { changeColor, FRAME_KINDS, inkOn, luminance, moduleOf } from "../../src/logic/colors";
import { elide, formatBytes, formatOffset, formatSeconds } from "../../src/logic/format";
import { toSvg } from "../../src/logic/scene";
import { formatFragment, parseFragment } from "../../src/logic/state";
import { analyse } from "./fixture";

const oneEach = (): number => 1;

test("the state survives the URL, and nonsense there is ignored", () => {
  const state = {
    ...parseFragment(""),
    search: "a&b=#c +%",
    labels: ["k=v=w"],
    range: { from: 0.5, to: 2 },
    fold: true,
  };
  assert.deepEqual(parseFragment(`#${formatFragment(state)}`), state);
  assert.equal(formatFragment(parseFragment("#view=__proto__&range=3_1&baseline=x&label=k&%zz")), "");
});

test("labels lose their file, then their middle", () => {
  assert.equal(elide("tally (ledger.py)", 17, oneEach), "tally (ledger.py)");
  assert.equal(elide("tally (ledger.py)", 12, oneEach), "tally");
  assert.equal(elide("java.util.HashMap.putVal", 13, oneEach), "java…p.putVal");
  assert.equal(elide("😀😀😀😀😀😀😀😀", 5, oneEach), "😀…😀😀😀");
  assert.equal(elide("function", 3, oneEach), "");
});

test("figures are written with three digits", () => {
  assert.deepEqual([1.25e-6, 0.9996, 0.0125, 3600].map(formatSeconds), ["1.25 µs", "1.00 s", "12.5 ms", "60.0 min"]);
  assert.deepEqual([512, 1536 * 1024].map(formatBytes), ["512 B", "1.50 MiB"]);
  assert.deepEqual(
    [formatOffset(1.25, 0.05), formatOffset(119.99, 0.1), formatOffset(3725, 5)],
    ["1.25 s", "2:00.0", "1:02:05"],
  );
});

test("every frame's label has a contrast of at least 4.5, in both themes", () => {
  const analysis = analyse({ "a;b;c;d;e;f;g;h;_i;_j;_k;_l;_m": 1 });
  const { functions } = analysis.profile;
  for (const dark of [false, true]) {
    const colors = [-1, -0.5, 0, 0.5, 1].map((strength) => changeColor(strength, dark));
    for (const kind of FRAME_KINDS.keys()) {
      functions.kind.fill(kind);
      const { colorOf } = new Analysis(analysis.profile, analysis.state, dark).palette;
      colors.push(...functions.name.map((_, fn) => colorOf(fn)));
    }
    for (const color of colors) {
      const [darker, lighter] = [luminance(color), luminance(inkOn(color))].sort((a, b) => a - b);
      assert.ok((lighter + 0.05) / (darker + 0.05) >= 4.5, color);
    }
  }
});

test("managed code's module is its package", () => {
  const { profile } = analyse({ f: 1 });
  const module = (kind: string, name: string, file = ""): string =>
    moduleOf({ ...profile, functions: { ...profile.functions, kind: [kind], name: [name], file: [file] } }, 0);
  assert.equal(module("java", "com.shop.cart.Cart.add"), "com.shop");
  assert.equal(module("go", "github.com/a/b.(*T).Run"), "github.com/a/b");
  assert.equal(module("js", "f", "/app/node_modules/a/node_modules/@b/c/x.js"), "@b/c");
  assert.equal(module("python", "f", "/app/ledger.py"), "ledger.py");
});

test("names stay text in an exported picture", () => {
  const name = "<script>\"'&\u0001\ud800";
  const scene = {
    width: 500,
    rows: 1,
    upward: true,
    tiles: [{ x: 0, width: 500, row: 0, color: "#ffffff", label: name }],
  };
  const svg = toSvg(
    { title: name, background: "#ffffff", legend: [{ name, color: "#000000" }], scenes: [scene] },
    oneEach,
  );
  assert.equal(svg.split("&#60;script&#62;&#34;&#39;&#38;\ufffd\ufffd").length - 1, 4);
  assert.doesNotMatch(svg, /<script/);
});

test("varints pass 32 bits, and cut data is an error", () => {
  assert.equal(new ByteReader(Uint8Array.of(128, 128, 128, 128, 128, 1)).varint(), 2 ** 35);
  assert.throws(() => new ByteReader(Uint8Array.of(128)).varint(), /ends early/);
  assert.throws(() => new ByteReader(Uint8Array.of(5, 97)).text(), /ends early/);
});

test("comparing label values asks the server for both, with the other labels kept", () => {
  const query = { ...parseQuery(""), labels: ["service=shop", "version=1.5"], baseLabel: "version=1.4" };
  assert.deepEqual(parseQuery(formatQuery(query)), query);
  assert.equal(describeQuery(query), "shop, version=1.4 → 1.5");
  const asked = new URL(viewUrl(query, { from: 0, to: 60 }), "http://localhost").searchParams;
  assert.deepEqual(asked.getAll("label"), ["service=shop", "version=1.5"]);
  assert.deepEqual(asked.getAll("base_label"), ["service=shop", "version=1.4"]);
  assert.equal(asked.get("base_until"), "1970-01-01T00:01:00.000Z");
});
