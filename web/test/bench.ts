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

/** Runs something that returns its milliseconds, and notes them with the CPU time of the page's thread. */
type Note = (name: string, run: () => Promise<number>) => Promise<void>;

async function timeGestures(page: Page, note: Note): Promise<void> {
  for (const across of [0.1, 0.3, 0.5, 0.7, 0.9]) {
    await note("zoom", () => time(page, { at: [across, 3] }));
    if (!(await page.evaluate(() => location.hash.includes("zoom=")))) throw new Error("the click did not zoom");
    await note("zoom", () => time(page, { key: "Escape" }));
  }
  await note("reverse", () => time(page, { key: "r" }));
  await time(page, { key: "r" });
  if (await page.locator(".timeline").isHidden()) return;
  for (const key of "+]+[+]") await note("range", () => time(page, { key }));
  await time(page, { key: "Escape" });
  await note("chart", () => time(page, { key: "2" }));
  for (const key of "++]++++[++++") await note("chart zoom", () => time(page, { key }));
}

const [path, runs, peer] = process.argv.slice(2);
const browser = await launch("--js-flags=--max-old-space-size=1024");
const times: Record<string, [wall: number, cpu: number][] | undefined> = {};
for (let run = 0; run < Number(runs); run++) {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async (): Promise<number> => {
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "ThreadTime")?.value ?? NaN);
  };
  const note: Note = async (name, measure) => {
    // Opening the page may start a new thread, whose clock starts from 0.
    const before = name === "draw" ? 0 : await busy();
    (times[name] ??= []).push([await measure(), (await busy()) - before]);
  };
  await note("draw", async () => {
    await page.goto(pathToFileURL(path).href, { timeout: 120_000 });
    if (!peer) await page.waitForSelector("html[data-ready]");
    return page.evaluate(() => new Promise<number>((done) => requestAnimationFrame(() => done(performance.now()))));
  });
  if (!peer) await timeGestures(page, note);
  await page.close();
}
await browser.close();
console.log(JSON.stringify(times));
