// Starts the system's Chromium, with nothing that would reach for the network.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

export function launch(...flags: string[]): Promise<Browser> {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("chromium is not on PATH; install it or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...flags] });
}
