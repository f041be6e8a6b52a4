// Profiles itself with Pyroscope's own client and uploads to the server in argv[2], until its input ends.
const Pyroscope = require("@pyroscope/nodejs");

function renderCart() {
  let sum = 0;
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 400_000) {
    for (let i = 0; i < 1_000_000; i++) sum += Math.sqrt(i);
  }
  return sum;
}

function loadCatalog() {
  return Array.from({ length: 200 }, () => new Array(10_000).fill(0.5));
}

Pyroscope.init({
  serverAddress: process.argv[2],
  authToken: process.argv[3],
  appName: "cart",
  flushIntervalMs: 500,
  tags: { region: "north" },
  wall: { collectCpuTime: true },
});
Pyroscope.start();
globalThis.catalog = loadCatalog();
Pyroscope.wrapWithLabels({ route: "checkout" }, renderCart);
process.stdin.on("end", Pyroscope.stop).resume();
