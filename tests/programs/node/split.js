// Usage: node split.js SECONDS. Spends about 60, 30 and 10 percent in three functions, and prints the true shares.
'use strict';

const { runFor } = require('./clock.js');
const { pause } = require('./gate.js');

let sink = 0;

function spin(rounds) {
  let x = 1;
  for (let i = 0; i < rounds; i++) x = (Math.imul(x, 1103515245) + i) >> 1;
  sink ^= x;
}

function descend(depth) {
  if (depth === 0) spin(4e6);
  else descend(depth - 1);
}

function direct() {
  spin(24e6);
}

function throughBuiltin() {
  [6e6, 6e6].sort(function compare(a, b) {
    spin(a + b);
    return 0;
  });
}

function deep() {
  descend(300);
}

pause('ready');
pause(JSON.stringify(runFor(Number(process.argv[2]), [direct, throughBuiltin, deep])));
