// Makes profiles and pages with the real wick, and works a page as a person would.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { ROW_HEIGHT } from "../../src/logic/scene";
import { launch } from "./launch";

const PATIENCE_MS = 60_000;
export const WICK = resolve(process.env.WICK ?? "../build/wick");
export const folder = mkdtempSync(join(tmpdir(), "wick-viewer-"));
const browser = await launch();
const context = await browser.newContext({ viewport: { width: 1200, height: 800 }, timezoneId: "UTC" });
context.setDefaultTimeout(PATIENCE_MS);
after(() => browser.close());
process.on("exit", () => rmSync(folder, { recursive: true }));

export function wick(...args: string[]): string {
  return execFileSync(WICK, args, {
    cwd: folder,
    encoding: "utf8",
    stdio: "pipe",
  });
}

export function save(name: string, content: string): string {
  writeFileSync(join(folder, name), content);
  return name;
}

/** Opens a page and runs `use`. It fails on any script error, and on any request that leaves the page's origin. */
export async function visit(address: string, use: (page: Page) => Promise<void>): Promise<void> {
  const url = new URL(address, pathToFileURL(`${folder}/`));
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    const allowed = request.isNavigationRequest() || (url.protocol === "http:" && request.url().startsWith(url.origin));
    if (!allowed) faults.push(`requested ${request.url()}`);
  });
  await page.goto(url.href);
  if (!url.pathname.endsWith(".svg")) await page.waitForSelector("html[data-ready]");
  await use(page);
  assert.deepEqual(faults, []);
  await page.close();
}

/** Waits for the drawing that a drag or a resize has put off until the next frame. */
export async function settle(page: Page): Promise<void> {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/** Waits until an element's text matches, and fails with what it was instead. */
export async function expectText(page: Page, selector: string, expected: RegExp): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  const read = async (): Promise<string> =>
    (await page.locator(selector).allInnerTexts()).join("\n").replace(/\s+/g, " ");
  while (!expected.test(await read()) && Date.now() < deadline) await settle(page);
  assert.match(await read(), expected);
}

/** The point that is `across` (0 to 1) of the way along a row of a graph; rows count from the root. */
export async function spot(page: Page, across: number, row: number, from: "top" | "bottom" = "bottom", graph = 0) {
  await settle(page);
  const box = await page.locator("main .surface canvas").nth(graph).boundingBox();
  assert.ok(box);
  const offset = (row + 0.5) * ROW_HEIGHT;
  return [box.x + across * box.width, from === "top" ? box.y + offset : box.y + box.height - offset] as const;
}

/** What the tooltip says at a spot. */
export async function tooltipAt(page: Page, ...where: [number, number, ("top" | "bottom")?, number?]): Promise<string> {
  await page.mouse.move(...(await spot(page, ...where)));
  return (await page.locator(".tooltip").innerText()).replace(/\s+/g, " ");
}

/** The red, green and blue of the graph at a spot. */
export async function colorAt(page: Page, across: number, row: number): Promise<number[]> {
  return page.evaluate(
    ([x, y]) => {
      const canvas = document.querySelector<HTMLCanvasElement>("main .surface canvas");
      const { left, top } = canvas?.getBoundingClientRect() ?? new DOMRect();
      return [
        ...(canvas
          ?.getContext("2d")
          ?.getImageData(x - left, y - top, 1, 1)
          .data.slice(0, 3) ?? []),
      ];
    },
    await spot(page, across, row),
  );
}

/** Drags between two fractions of a canvas's width, not counting `gutter` pixels at its left. */
export async function drag(page: Page, name: string, from: number, to: number, gutter = 0): Promise<void> {
  await page.waitForSelector("html[data-ready]");
  await settle(page);
  const box = await page.getByRole("img", { name }).boundingBox();
  assert.ok(box);
  const xOf = (across: number): number => box.x + gutter + across * (box.width - gutter);
  await page.mouse.move(xOf(from), box.y + 30);
  await page.mouse.down();
  await page.mouse.move(xOf(to), box.y + 30, { steps: 3 });
  await page.mouse.up();
  await settle(page);
}

export function fragment(page: Page): Promise<URLSearchParams> {
  return page.evaluate(() => location.hash.slice(1)).then((hash) => new URLSearchParams(hash));
}

/** The table's rows as the text of their cells. */
export function tableCells(page: Page): Promise<string[][]> {
  return page.$$eval("main .grid tbody tr", (rows) =>
    rows.map((row) => [...row.children].map((cell) => cell.textContent)),
  );
}
