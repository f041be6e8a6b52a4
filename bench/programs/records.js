// Builds and drops small objects and strings as fast as ordinary code can. It answers every line of input with the
// number of rounds so far. With the argument `loop` it returns to the event loop now and then, as a server does.
'use strict';

const fs = require('fs');

function build() {
  return Array.from({ length: 2000 }, (_, id) => ({ id, name: `item ${id}`, tags: [id, id * 1.5] }));
}

const input = fs.openSync('/dev/stdin', fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
let rounds = 0;

function work() {
  for (let turn = 0; turn < 10; turn++) rounds += build().every((row) => row.name.length > 0);
  try {
    if (fs.readSync(input, Buffer.alloc(1)) > 0) fs.writeSync(1, `${rounds}\n`);
  } catch (error) {
    if (error.code !== 'EAGAIN') throw error;
  }
}

if (process.argv[2] === 'loop') {
  (function again() {
    work();
    setImmediate(again);
  })();
} else {
  for (;;) work();
}
