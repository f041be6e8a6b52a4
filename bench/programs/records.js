// Builds and drops small objects and strings as fast as ordinary code can, and prints the CPU seconds that it took.
'use strict';

function build() {
  return Array.from({ length: 2000 }, (_, id) => ({ id, name: `item ${id}`, tags: [id, id * 1.5] }));
}

const start = process.cpuUsage();
let characters = 0;
for (let turn = 0; turn < 4000; turn++) {
  for (const row of build()) characters += row.name.length;
}
const { user, system } = process.cpuUsage(start);
console.log(characters && (user + system) / 1e6);
