// Usage: node --allow-natives-syntax --sparkplug-filter=baseline tiers.js SECONDS
// Spends its time in one stack that has a function of each tier. Tests find their lines by the comments.
'use strict';

const { runFor } = require('./clock.js');
const { pause } = require('./gate.js');

function innermost(rounds) {
  let x = 1;
  for (let i = 0; i < rounds; i++) x = (Math.imul(x, 1103515245) + i) & 0xffff; // in innermost
  return x;
}

function optimized(rounds) {
  return innermost(rounds) + 1; // in optimized
}

// Too opaque to be inlined into its caller.
const callOptimized = new Proxy(optimized, {});

function smallHelper(rounds) {
  return callOptimized(rounds) + 1; // in smallHelper
}

function middle(rounds) {
  return smallHelper(rounds) + 1; // in middle
}

function baseline(rounds) {
  const wide = rounds + 100000 - 300;
  return middle(wide - 99700) + 1; // in baseline
}

const shop = {};
shop.prüfen = function () {
  const rounds = 1e7;
  return baseline(rounds) + 1; // in shop.prüfen
};

%NeverOptimizeFunction(shop.prüfen);
for (const each of [innermost, optimized, smallHelper, middle]) %PrepareFunctionForOptimization(each);
for (let i = 0; i < 20; i++) baseline(3);
%OptimizeFunctionOnNextCall(optimized);
optimized(3);
if (process.config.variables.v8_enable_maglev) %OptimizeMaglevOnNextCall(middle);
else %OptimizeFunctionOnNextCall(middle);
%CompileBaseline(baseline);
%NeverOptimizeFunction(baseline);

pause('ready');
runFor(Number(process.argv[2]), [shop.prüfen]);
pause('null');
