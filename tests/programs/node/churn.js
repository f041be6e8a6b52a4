// Usage: node --expose-gc --compact-on-every-full-gc churn.js SECONDS
// Keeps making, optimising and dropping functions, so that they move and their addresses are reused. Every function
// and file of one generation has the same number, which no other frame of its stack may contradict.
'use strict';

const vm = require('vm');
const { runFor } = require('./clock.js');
const { pause } = require('./gate.js');

const recent = [];
let generations = 0;

function generate() {
  const n = generations++;
  const source = `${'\n'.repeat(n % 7)}(function () {
    function inner_${n}(x) { return (Math.imul(x, 31) + 7) & 0xffff; }
    function middle_${n}(x) { for (let i = 0; i < 200; i++) x = inner_${n}(x); return x; }
    return function outer_${n}() { let x = 1; for (let i = 0; i < 1500; i++) x = middle_${n}(x); return x; };
  })()`;
  recent[n % 5] = vm.runInThisContext(source, { filename: `made_${n}.js` });
  for (const each of recent) each?.();
  if (n % 4 === 0) globalThis.gc();
}

pause('ready');
runFor(Number(process.argv[2]), [generate]);
pause(JSON.stringify(generations));
