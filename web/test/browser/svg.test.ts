import assert from "node:assert/strict";
import { test } from "node:test";
import type { Locator, Page } from "playwright-core";
import { save, visit, wick } from "./fixture";

const ODD_NAME = "🔥 f(</script>]]>&";
const stacks = save(
  "shop.folded",
  `main;parse;read 300\nmain;parse;walk;walk 198\nmain;parse;thin 2\nmain;Read 100\nmain;${ODD_NAME} 400\n`,
);
wick("flame", stacks, "--width", "1020", "-o", "flame.svg");
wick("flame", stacks, "--width", "1020", "--inverted", "-o", "icicle.svg");

const box = (page: Page, name: string): Locator =>
  page.locator("#frames > g", { has: page.locator("title", { hasText: new RegExp(`^${name} \\(`) }) });
const textOf = (page: Page, id: string): Promise<string | null> => page.locator(`#${id}`).textContent();

/** The boxes on show, as "label left width" in whole pixels from the graph's edge. */
function shown(page: Page): Promise<string[]> {
  return page.$$eval("#frames > g", (groups) =>
    groups
      .filter((group) => getComputedStyle(group).display !== "none")
      .map((group) => {
        const { x, width } = (group.children[1] as SVGRectElement).getBBox();
        return `${group.children.item(2)?.textContent ?? ""} ${Math.round(x - 10)} ${Math.round(width)}`;
      }),
  );
}

function marked(page: Page): Promise<string[]> {
  return page.$$eval('#frames rect[fill="rgb(230,0,230)"]', (rects) =>
    rects.map((rect) => rect.previousElementSibling?.textContent.replace(/ \(\d.*/, "") ?? ""),
  );
}

async function search(page: Page, pattern: string): Promise<void> {
  page.once("dialog", (dialog) => void dialog.accept(pattern));
  await page.keyboard.press("Control+f");
}

for (const file of ["flame.svg", "icicle.svg"]) {
  test(`a click zooms ${file}, and the button or Escape goes back`, async () => {
    await visit(file, async (page) => {
      const whole = await shown(page);
      const callers = ["all 0 1000", "main 0 1000", "parse 0 1000"];
      assert.ok(whole.includes(`${ODD_NAME} 600 400`), whole.join("\n"));
      await box(page, "parse").click();
      assert.deepEqual(await shown(page), [...callers, "read 0 600", " 600 4", "walk 604 396", "walk 604 396"]);
      await box(page, "thin").click();
      assert.deepEqual(await shown(page), [...callers, "thin 0 1000"]);
      await page.locator("#unzoom").click();
      assert.deepEqual(await shown(page), whole);
      assert.ok(await page.locator("#unzoom").isHidden());
      await box(page, "read").click();
      assert.equal(await textOf(page, "details"), "read (300 samples, 30.00%)");
      await page.keyboard.press("Escape");
      assert.deepEqual(await shown(page), whole);
    });
  });
}

test("search marks frames, counts recursion once and follows the zoom", async () => {
  await visit("flame.svg", async (page) => {
    await search(page, "^(read|walk)$");
    assert.deepEqual(await marked(page), ["read", "walk", "walk"]);
    assert.equal(await textOf(page, "matched"), "Matched: 49.8%");
    await page.locator("#ignorecase").click();
    assert.equal(await textOf(page, "matched"), "Matched: 59.8%");
    await box(page, "parse").click();
    assert.equal(await textOf(page, "matched"), "Matched: 99.6%");
    await page.locator("#search").click();
    assert.deepEqual([await marked(page), await textOf(page, "matched")], [[], ""]);
  });
});

test("the address can search, and what is no regular expression is plain text", async () => {
  await visit("flame.svg?s=f(%3C/script", async (page) => {
    assert.deepEqual(await marked(page), [ODD_NAME]);
    assert.equal(await textOf(page, "matched"), "Matched: 40.0%");
  });
});
