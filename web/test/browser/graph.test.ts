import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { colorAt, expectText, fragment, save, spot, tableCells, tooltipAt, visit, wick } from "./fixture";

const SHOP = `main;checkout;price;walk;walk;walk 3000
main;checkout;tax 1000
main;render;escape 3998
main;render;rare;needle 2
main;search;escape 2000
`;
wick("flame", save("shop.folded", SHOP), "-o", "shop.html");

async function exported(page: Page): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export SVG").click()]);
  return readFileSync(await download.path(), "utf8");
}

test("the table agrees with wick top, sorts, and leads to callers", async () => {
  const top = JSON.parse(wick("top", "shop.folded", "--json")) as {
    rows: { name: string; self: number; total: number }[];
  };
  await visit("shop.html#view=table", async (page) => {
    const count = (cell: string): number => Number(cell.replaceAll(",", ""));
    const shown = (await tableCells(page)).map((cells) => [cells[4], count(cells[1]), count(cells[3])]);
    assert.deepEqual(
      shown,
      top.rows.map(({ name, self, total }) => [name, self, total]),
    );
    await page.getByRole("button", { name: "Total" }).click();
    assert.equal((await tableCells(page))[0][4], "main");
    await page.getByRole("button", { name: "escape", exact: true }).click();
    await expectText(page, ".function aside", /^escape Total 60.0% 5,998 samples/);
    assert.match(await tooltipAt(page, 0.9, 1), /^search This path 20.0% 2,000 samples/);
  });
});

test("a click zooms, and breadcrumbs, Back and a reload keep their place", async () => {
  await visit("shop.html", async (page) => {
    await expectText(page, "footer", /No timeline or flame chart: this profile holds totals.* 10,000 samples/);
    assert.equal(await page.getByRole("tab", { name: "Flame chart" }).count(), 0);
    assert.match(await tooltipAt(page, 0.35, 3), /^tax Total 10.0% 1,000 samples Self 10.0%/);
    await page.mouse.click(...(await spot(page, 0.1, 2)));
    await page.mouse.click(...(await spot(page, 0.9, 3)));
    await expectText(page, ".crumbs", /^all main checkout tax /);
    await page.goBack();
    await expectText(page, ".crumbs", /^all main checkout Callers/);
    await page.reload();
    await page.waitForSelector("html[data-ready]");
    assert.match(await tooltipAt(page, 0.7, 3), /^price Total 30.0% .* Of this view 75.0%/);
    await page.locator(".crumbs").getByText("main").click();
    assert.match(await tooltipAt(page, 0.9, 2), /^search /);
  });
});

test("search gives the matched share, and steps to frames too thin to draw", async () => {
  await visit("shop.html", async (page) => {
    await page.keyboard.press("/");
    await page.keyboard.type("escape|needle");
    await expectText(page, ".matched", /^60.0% matched/);
    await page.keyboard.press("Enter");
    await expectText(page, ".crumbs", /render escape/);
    await page.getByLabel("Next match").click();
    await page.getByLabel("Next match").click();
    await expectText(page, ".matched", /^3 of 3/);
    assert.match(await tooltipAt(page, 0.5, 4), /^needle Total <0.1% 2 samples/);
    await page.getByLabel("Previous match").click();
    await expectText(page, ".crumbs", /search escape/);
  });
});

test("the keyboard moves, zooms and switches", async () => {
  await visit("shop.html", async (page) => {
    for (const key of ["ArrowUp", "ArrowUp", "ArrowRight"]) await page.keyboard.press(key);
    await expectText(page, ".tooltip", /^render Total 40.0%/);
    await page.keyboard.press("Enter");
    await expectText(page, ".crumbs", /main render/);
    for (const key of ["Escape", "i", "r", "w"]) await page.keyboard.press(key);
    assert.match(await tooltipAt(page, 0.1, 1, "top"), /^escape Self 60.0%/);
    for (const key of ["r", "f"]) await page.keyboard.press(key);
    assert.match(await tooltipAt(page, 0.1, 4, "top"), /^walk Total 30.0% 3,000 samples Self 30.0%/);
    await page.keyboard.press("d");
    await page.waitForSelector("html[data-theme=dark]");
  });
});

test("a finding gives its evidence and lights up its frames", async () => {
  await visit("shop.html", async (page) => {
    await page.getByRole("button", { name: "Widest leaf: escape" }).click();
    await expectText(page, ".evidence", /escape ← render ← main/);
    await expectText(page, ".matched", /^60.0% matched/);
    assert.equal((await fragment(page)).get("search"), "^escape$");
  });
});

test("the user's own groups colour the graph and the legend", async () => {
  wick("flame", "shop.folded", "--color", "^check=#00aa00", "--color", "search=blue", "-o", "groups.html");
  await visit("groups.html", async (page) => {
    await expectText(page, "footer .legend", /^\^check search Other/);
    assert.deepEqual(
      [await colorAt(page, 0.3, 2), await colorAt(page, 0.95, 2)],
      [
        [0, 170, 0],
        [0, 0, 255],
      ],
    );
  });
});

test("hostile names stay text in the page and in its export", async () => {
  const name = `</script><img src=x onerror="document.title='owned'"><!-- &amp ]]>`;
  wick("flame", save("<b>&.folded", `main;${name} 5\n`), "-o", "hostile.html");
  await visit("hostile.html", async (page) => {
    assert.ok((await tooltipAt(page, 0.5, 2)).startsWith(name));
    const titles = await page.evaluate(
      (svg) => {
        const picture = new DOMParser().parseFromString(svg, "image/svg+xml");
        return [...picture.querySelectorAll("title, img, script, parsererror")].map((found) => found.textContent);
      },
      await exported(page),
    );
    assert.deepEqual(titles, ["all", "main", name]);
    await page.keyboard.press("3");
    assert.equal((await tableCells(page))[0][4], name);
    assert.equal(await page.locator("img").count(), 0);
    assert.equal(await page.title(), "<b>&.folded – wick");
  });
});

test("a stack 100,000 frames deep opens in every view", async () => {
  const frames = Array.from({ length: 100_000 }, (_, depth) => `f${depth % 997}`);
  wick("flame", save("deep.folded", `${frames.join(";")} 1.5\n`), "-o", "deep.html");
  await visit("deep.html", async (page) => {
    assert.match(await tooltipAt(page, 0.5, 3), /^f2 Total 100.0% 1.5 samples/);
    await page.keyboard.press("4");
    await expectText(page, ".function aside", /^f299 Total 100.0%/);
  });
});

test("a diff shows rises red, and vanished code blue, as wick diff judges them", async () => {
  save("old.folded", "main;gone 1000\nmain;grew 1000\nmain;same 1000\n");
  save("new.folded", "main;grew 3000\nmain;same 1040\n");
  const report = wick("diff", "old.folded", "new.folded", "-o", "diff.html", "--json");
  const { rows } = JSON.parse(report) as { rows: { name: string; significant: boolean }[] };
  await visit("diff.html", async (page) => {
    assert.match(await tooltipAt(page, 0.1, 2), /^gone Total 1,000 samples → 0 samples −1,000 significant/);
    const [gone, grew, same] = [
      await colorAt(page, 0.13, 2),
      await colorAt(page, 0.6, 2),
      await colorAt(page, 0.95, 2),
    ];
    assert.ok(gone[2] > gone[0] + 50 && grew[0] > grew[2] + 50 && Math.abs(same[0] - same[2]) < 15);
    await page.keyboard.press("3");
    const shown = (await tableCells(page)).slice(0, rows.length).map((cells) => [cells[4], cells[3] !== "noise"]);
    assert.deepEqual(
      shown,
      rows.map(({ name, significant }) => [name, significant]),
    );
  });
});
