// Usage: node --allow-natives-syntax events.js. Makes garbage, has a function deoptimised, and prints V8's own count
// of its collections.
'use strict';

const v8 = require('v8');
const { pause } = require('./gate.js');

let last;

function makePoints(count) {
  for (let i = 0; i < count; i++) last = { x: i, y: i + 1 };
}

function add(a, b) {
  return a + b; // in add
}

pause('ready');
const profiler = new v8.GCProfiler();
profiler.start();
const start = process.hrtime.bigint();

%PrepareFunctionForOptimization(add);
add(1, 2);
%OptimizeFunctionOnNextCall(add);
add(3, 4);
add('a', 'b');
makePoints(2e7);

const { statistics } = profiler.stop();
const scavenges = statistics.filter((each) => each.gcType === 'Scavenge').length;
pause(JSON.stringify({ scavenges, seconds: Number(process.hrtime.bigint() - start) / 1e9 }));
