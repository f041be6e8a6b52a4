// Usage: node --expose-gc features.js. Spends time in regular expressions, JSON, both collectors and a worker thread.
'use strict';

const { Worker, isMainThread } = require('worker_threads');
const { runFor } = require('./clock.js');
const { pause } = require('./gate.js');

const text = 'abc 123 someone at example '.repeat(3000);
const rows = Array.from({ length: 5000 }, (_, id) => ({ id, name: `row ${id}` }));
const kept = [];

function findAddresses() {
  for (let i = 0; i < 10; i++) text.match(/(\w+)@(\w+)\.org/);
}

function serialize() {
  for (let i = 0; i < 5; i++) JSON.stringify(rows);
}

function litter() {
  for (let i = 0; i < 2e5; i++) kept[i % 1e5] = { i };
}

function collectAll() {
  globalThis.gc();
}

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

if (isMainThread) {
  pause('ready');
  for (const part of [findAddresses, serialize, litter, collectAll]) runFor(0.2, [part]);
  new Worker(__filename).on('exit', () => pause('null'));
} else {
  runFor(0.4, [
    function inWorker() {
      fibonacci(27);
    },
  ]);
}
