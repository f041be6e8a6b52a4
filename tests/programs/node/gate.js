// Lets a test hold a program until wick is ready for it, and keep it alive until wick has seen everything.
'use strict';

const fs = require('fs');

// Prints a line, then waits for one byte, or the end, on standard input.
function pause(line) {
  fs.writeSync(1, `${line}\n`);
  fs.readSync(0, Buffer.alloc(1));
}

module.exports = { pause };
