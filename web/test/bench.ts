// Times a page in Chromium and prints JSON: web/run test/bench.ts PAGE.html RUNS [peer]. See bench/bench_viewer.py.

import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { launch } from "./browser/launch";

interface Gesture {
  key?: string;
  /** A click on the graph: how far across, and how many rows from the bottom. */
  at?: [number, number];
}

/** Milliseconds from the gesture until its pixels exist, which reading one of them back forces. */
function time(page: Page, gesture: Gesture): Promise<number> {
  return page.evaluate(({ key, at }) => {
    const graph = (): HTMLCanvasElement | null => document.querySelector("main .surface canvas");
    const { left, width, bottom } = graph()?.getBoundingClientRect() ?? new DOMRect();
    const started = performance.now();
    if (at)
      graph()?.dispatchEvent(
        new MouseEvent("click", { clientX: left + at[0] * width, clientY: bottom - at[1] * 19 - 9 }),
      );
    else dispatchEvent(new KeyboardEvent("keydown", { key }));
    graph()?.getContext("2d")?.getImageData(0, 0, 1, 1);
    document.body.getBoundingClientRect();
    return performance.now() - started;
  }, gesture);
}

type Note = (name: string, milliseconds: number) => void;

async function timeGestures(page: Page, note: Note): Promise<void> {
  for (const across of [0.1, 0.3, 0.5, 0.7, 0.9]) {
    const elapsed = await time(page, { at: [across, 3] });
    if (!page.url().includes("zoom=")) continue;
    note("zoom", elapsed);
    note("zoom", await time(page, { key: "Escape" }));
  }
  note("reverse", await time(page, { key: "r" }));
  await time(page, { key: "r" });
  if (await page.locator(".timeline").isHidden()) return;
  for (const key of "+]+[+]") note("range", await time(page, { key }));
  await time(page, { key: "Escape" });
  note("chart", await time(page, { key: "2" }));
  for (const key of "++]++++[++++") note("chart zoom", await time(page, { key }));
}

const [path, runs, peer] = process.argv.slice(2);
const browser = await launch("--js-flags=--max-old-space-size=1024");
const times: Record<string, number[] | undefined> = {};
const note: Note = (name, milliseconds) => (times[name] ??= []).push(milliseconds);
for (let run = 0; run < Number(runs); run++) {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  await page.goto(pathToFileURL(path).href, { timeout: 120_000 });
  if (!peer) await page.waitForSelector("html[data-ready]");
  note(
    "draw",
    await page.evaluate(() => new Promise<number>((done) => requestAnimationFrame(() => done(performance.now())))),
  );
  if (!peer) await timeGestures(page, note);
  await page.close();
}
await browser.close();
console.log(JSON.stringify(times));
