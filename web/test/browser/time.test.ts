import assert from "node:assert/strict";
import { test } from "node:test";
import { formatSeconds } from "../../src/logic/format";
import { GUTTER } from "../../src/logic/scene";
import { drag, expectText, fragment, save, spot, tableCells, tooltipAt, visit, wick } from "./fixture";

/** Forty seconds at 50 Hz: a thread that loads and then computes, and a second process that logs in the last ten. */
function perfScript(): string {
  const sample = (task: string, tick: number, leaf: string): string =>
    `${task} ${(1000 + tick / 50).toFixed(6)}: 20000000 cpu-clock:\n\t2 ${leaf}+0x1 (/app)\n\t1 main+0x1 (/app)\n\n`;
  return Array.from({ length: 2000 }, (_, tick) => {
    const logging = tick >= 1500 ? sample("logger 20/21", tick, "flush") : "";
    return sample("shop 10/10", tick, tick < 1000 ? "load" : "compute") + logging;
  }).join("");
}
wick("flame", save("shop.perf", perfScript()), "-o", "shop.html");

test("a dragged range gives the numbers of wick top for that range", async () => {
  await visit("shop.html#view=table", async (page) => {
    await drag(page, "Timeline", 0.31, 0.83, GUTTER);
    // The URL follows a drag a little later.
    await page.waitForURL((url) => /range=[\d.]+_33/.test(url.hash));
    const [since, until] = ((await fragment(page)).get("range") ?? "").split("_");
    const top = wick("top", "shop.perf", "--since", since, "--until", until, "--json");
    const { rows } = JSON.parse(top) as { rows: { name: string; self: number }[] };
    const shown = (await tableCells(page)).slice(0, 3).map((cells) => [cells[4], cells[1]]);
    assert.deepEqual(
      shown,
      rows.slice(0, 3).map(({ name, self }) => [name, formatSeconds(self / 1e9)]),
    );
    await page.goBack();
    await expectText(page, ".selection", /^50.0 s in 2,500 samples/);
  });
});

test("a second range compares the two", async () => {
  await visit("shop.html#view=table", async (page) => {
    await drag(page, "Timeline", 0.1, 0.3, GUTTER);
    await page.getByRole("button", { name: "Compare" }).click();
    await drag(page, "Timeline", 0.55, 0.7, GUTTER);
    const verdicts = (await tableCells(page)).slice(0, 2).map((cells) => `${cells[4]} ${cells[3]}`);
    assert.deepEqual(verdicts.sort(), ["compute new", "load gone"]);
  });
});

test("the heat map selects a range too", async () => {
  await visit("shop.html#view=table", async (page) => {
    await drag(page, "Heat map", 2.5 / 40, 7.5 / 40, GUTTER);
    await expectText(page, ".range", /\(5.00 s\)/);
    await expectText(page, "main tbody", /^100.0% \S+ s 100.0% \S+ s load/);
  });
});

test("Play slides the range to the end", async () => {
  await visit("shop.html#view=table&range=17_37", async (page) => {
    await expectText(page, "main tbody", /load/);
    await page.getByRole("button", { name: "Play" }).click();
    await expectText(page, ".range", /^20.0 s – 40.0 s/);
    await expectText(page, ".timeline .tools", /^Play/);
  });
});

test("the chart shows each thread in time order, and a click zooms to a call", async () => {
  await visit("shop.html#view=chart", async (page) => {
    assert.match(await tooltipAt(page, 0.2, 3, "top"), /^load .* For about 20.0 s/);
    assert.match(await tooltipAt(page, 0.9, 7, "top"), /^flush .* From (29.9|30.0)/);
    for (const key of ["ArrowDown", "ArrowDown", "ArrowLeft", "ArrowRight"]) await page.keyboard.press(key);
    await expectText(page, ".tooltip", /^compute .* From (19.9|20.0)/);
    await page.mouse.click(...(await spot(page, 0.7, 3, "top")));
    assert.match(await tooltipAt(page, 0.02, 3, "top"), /^compute /);
  });
});

test("process and thread switches filter", async () => {
  await visit("shop.html", async (page) => {
    await page.getByLabel("Process").selectOption("logger");
    await expectText(page, ".selection", /^10.0 s in 500 samples/);
    await page.getByLabel("Process").selectOption("");
    await page.getByRole("button", { name: "Threads" }).click();
    await page.getByRole("img", { name: "Timeline" }).click({ position: { x: 20, y: 67 } });
    await expectText(page, ".selection", /^40.0 s in 2,000 samples/);
    assert.equal(await page.getByLabel("Thread", { exact: true }).inputValue(), "tid=10");
  });
});

test("idle threads of a thread dump are hidden until asked for", async () => {
  const thread = (name: string, id: number, state: string, frame: string): string =>
    `"${name}" #${id} prio=5 os_prio=0 tid=0x1 nid=0x${id} runnable\n` +
    `   java.lang.Thread.State: ${state}\n\tat ${frame}\n\n`;
  const dump = [
    "Full thread dump OpenJDK 64-Bit Server VM (17.0.15+6 mixed mode, sharing):\n\n",
    thread("main", 1, "RUNNABLE", "Shop.work(Shop.java:7)"),
    thread("Finalizer", 2, "WAITING (on object monitor)", "java.lang.Object.wait(Native Method)"),
  ];
  wick("flame", save("dump.txt", dump.join("")), "-o", "dump.html");
  await visit("dump.html", async (page) => {
    assert.match(await tooltipAt(page, 0.9, 1), /^Shop.work Java · Shop.java:7 Total 100.0%/);
    await page.getByRole("button", { name: "Show 1 idle thread" }).click();
    await expectText(page, ".selection", /^2 samples/);
  });
});

test("a recording's page switches between its kinds, and shows its events", async () => {
  const loop = "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done";
  wick("record", "-e", "cpu,wall", "-o", "sh.wick", "-o", "sh.html", "--", "sh", "-c", loop);
  await visit("sh.html", async (page) => {
    for (const kind of ["wall", "cpu"]) {
      const { total } = JSON.parse(wick("top", "sh.wick", "-e", kind, "--json")) as { total: number };
      await page.getByLabel("Kind").selectOption(kind);
      await expectText(page, ".selection", new RegExp(`^${formatSeconds(total / 1e9)} in`));
    }
    const saidAlongTheEvents = await page.getByRole("img", { name: "Timeline" }).evaluate((canvas) => {
      const { left, top, width } = canvas.getBoundingClientRect();
      return Array.from({ length: width / 4 }, (_, step) => {
        canvas.dispatchEvent(new MouseEvent("mousemove", { clientX: left + width - 1 - 4 * step, clientY: top + 66 }));
        return document.querySelector(".tooltip")?.textContent;
      });
    });
    assert.match(saidAlongTheEvents.join(), /exit: status 0/);
  });
});
