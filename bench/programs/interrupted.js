// Usage: node interrupted.js SECONDS
// Watches the clock 30 calls deep, and prints the seconds that it lost to interruptions, and those that the profiler
// (this process's other threads, and its parent) used meanwhile.
'use strict';

const fs = require('fs');

const SHORTEST_GAP_MS = 0.0015;
// A longer one is another program's turn.
const LONGEST_GAP_MS = 0.5;

function otherThreadsSeconds() {
  let nanoseconds = 0;
  for (const pid of [process.pid, process.ppid]) {
    for (const tid of fs.readdirSync(`/proc/${pid}/task`)) {
      if (Number(tid) === process.pid) continue;
      nanoseconds += parseInt(fs.readFileSync(`/proc/${pid}/task/${tid}/schedstat`, 'latin1'), 10);
    }
  }
  return nanoseconds / 1e9;
}

let lostMs = 0;

function watch(milliseconds) {
  for (let last = performance.now(), end = last + milliseconds; last < end; ) {
    const now = performance.now();
    if (now - last > SHORTEST_GAP_MS && now - last < LONGEST_GAP_MS) lostMs += now - last;
    last = now;
  }
}

function descend(depth, milliseconds) {
  if (depth === 0) watch(milliseconds);
  else descend(depth - 1, milliseconds);
}

for (let i = 0; i < 40; i++) descend(30, 10);
lostMs = 0;
const before = otherThreadsSeconds();
descend(30, 1000 * process.argv[2]);
console.log(JSON.stringify({ target: lostMs / 1000, profiler: otherThreadsSeconds() - before }));
