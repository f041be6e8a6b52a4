// Allocates 600 MB in large pieces and 400 MB in small ones, all garbage, and 100 MB more in a worker, which it keeps.
'use strict';

const { Worker, isMainThread } = require('worker_threads');

const kept = [];
let last;

// An array is a header of 32 bytes, and 16 more before its elements of 8.
const arrayOf = (bytes) => (bytes - 48) / 8;

function large() {
  for (let i = 0; i < 6000; i++) last = new Array(arrayOf(100000));
}

function small() {
  // An object is a header of 24 bytes, and 8 for each field.
  for (let i = 0; i < 1e7; i++) last = { x: i, y: i };
}

function leak() {
  for (let i = 0; i < 10000; i++) kept.push(new Array(arrayOf(10000)));
}

if (isMainThread) {
  large();
  small();
  new Worker(__filename).on('exit', () => console.log('done'));
} else {
  leak();
  // V8 forgets the name of a script none of whose functions is alive.
  globalThis.keep = [kept, leak];
}
