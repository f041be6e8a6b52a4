import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { drag, expectText, folder, tableCells, visit, WICK } from "./fixture";

const HOUR = 3600;
const END = Math.floor(Date.now() / 60_000) * 60;

const server = spawn(WICK, ["serve", "--dir", "store", "--listen", "127.0.0.1:0"], { cwd: folder });
process.on("exit", () => server.kill("SIGKILL"));
after(async () => {
  server.kill();
  await once(server, "exit");
});

async function listeningAddress(): Promise<string> {
  for await (const line of createInterface(server.stderr)) {
    const address = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0];
    if (address) return address;
  }
  throw new Error("wick serve ended without listening");
}

const address = await listeningAddress();

/** Uploads stacks at a fraction of the way through the hour. */
async function upload(name: string, when: number, stacks: string): Promise<void> {
  const from = END - HOUR + when * HOUR;
  const query = new URLSearchParams({ name, from: String(from), until: String(from + 10), format: "folded" });
  const response = await fetch(`${address}/ingest?${query.toString()}`, { method: "POST", body: stacks });
  assert.equal(response.status, 200, await response.text());
}

await upload("shop{version=1.4}", 0.25, "main;price 600\nmain;old_cache 400\n");
await upload("shop{version=1.5}", 0.75, "main;price 600\nmain;new_cache 400\n");
await upload("mail{version=2}", 0.75, "main;send 500\n");
const table = `${address}/#view=table&query=end%3D${END}`;

test("the chart gives each service's cost, and choosing one narrows the profile", async () => {
  await visit(table, async (page) => {
    await expectText(page, ".fleet .legend", /^shop 80.0% mail 20.0%/);
    await expectText(page, ".selection", /2,500 samples/);
    await page.getByRole("button", { name: "mail 20.0%" }).click();
    await expectText(page, "main tbody", /^100.0% .* send/);
    await page.waitForSelector("html[data-ready]");
    assert.equal(await page.getByLabel("Service").inputValue(), "mail");
    await page.goBack();
    await expectText(page, ".selection", /2,500 samples/);
  });
});

test("a link's labels select, as they do on a file's page", async () => {
  await visit(`${table}&label=service=shop&label=version%3D1.5`, async (page) => {
    await expectText(page, ".selection", /1,000 samples/);
    await expectText(page, "main tbody", /new_cache/);
    assert.equal(await page.getByLabel("Service").inputValue(), "shop");
    await page.goto(`${table}&label=service=mail`);
    await expectText(page, "main tbody", /^100.0% .* send/);
  });
});

async function changes(page: Page): Promise<string[]> {
  await expectText(page, "main thead", /Change/);
  return (await tableCells(page))
    .slice(0, 3)
    .map((cells) => `${cells[4]} ${cells[3]}`)
    .sort();
}

test("two values of a label are compared", async () => {
  await visit(table, async (page) => {
    await page.locator(".fleet").getByLabel("Label").selectOption("version");
    await page.locator(".fleet").getByLabel("version", { exact: true }).selectOption("1.5");
    await expectText(page, "main tbody", /new_cache/);
    await page.getByLabel("Compare with").selectOption("version=1.4");
    assert.deepEqual(await changes(page), ["new_cache new", "old_cache gone", "price noise"]);
    await expectText(page, "h1", /version=1.4 → 1.5/);
  });
});

test("two dragged ranges are compared, and an empty one says so", async () => {
  await visit(`${table}%26label%3Dservice%253Dshop`, async (page) => {
    await drag(page, "Cost over time", 0.4, 0.5);
    await expectText(page, ".message", /no samples/);
    await drag(page, "Cost over time", 0.2, 0.3);
    await expectText(page, ".selection", /1,000 samples/);
    await page.keyboard.down("Shift");
    await drag(page, "Cost over time", 0.7, 0.8);
    assert.deepEqual(await changes(page), ["new_cache new", "old_cache gone", "price noise"]);
  });
});
