// Workloads run for a set amount of their own CPU time, so that a busy machine does not change what they do.
'use strict';

const fs = require('fs');

// The seconds that this thread has run.
function threadSeconds() {
  return parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'latin1'), 10) / 1e9;
}

// Calls each of `parts` in turn for `seconds` in all, and returns each one's share of the time in percent.
function runFor(seconds, parts) {
  const spent = parts.map(() => 0);
  const start = threadSeconds();
  for (let last = start; last - start < seconds; ) {
    for (let i = 0; i < parts.length; i++) {
      parts[i]();
      const now = threadSeconds();
      spent[i] += now - last;
      last = now;
    }
  }
  const total = spent.reduce((sum, each) => sum + each);
  return Object.fromEntries(parts.map((part, i) => [part.name, (100 * spent[i]) / total]));
}

module.exports = { runFor };
