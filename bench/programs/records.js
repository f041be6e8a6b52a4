// Builds and drops small objects and strings as fast as ordinary code can. It answers every line of input with the
// number of rounds so far.
'use strict';

function build() {
  return Array.from({ length: 2000 }, (_, id) => ({ id, name: `item ${id}`, tags: [id, id * 1.5] }));
}

let rounds = 0;

function work() {
  for (let turn = 0; turn < 10; turn++) rounds += build().every((row) => row.name.length > 0);
  setImmediate(work);
}

require('readline')
  .createInterface({ input: process.stdin })
  .on('line', () => console.log(rounds));
work();
