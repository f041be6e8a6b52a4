// Runs V8's sampling heap profiler in each thread of a program that wick launched, and writes its findings beside
// this file. It must never disturb the program, so any failure just ends the sampling.
'use strict';

const fs = require('fs');

// Taken now, because programs replace these with fakes.
const { closeSync, fstatSync, writeFileSync } = fs;
const now = process.hrtime.bigint;

const escape = (text) =>
  text.replace(/[\\,"\0-\x1f]/g, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);

function describe(profile, tid) {
  const counts = new Map();
  for (const { nodeId } of profile.samples) counts.set(nodeId, (counts.get(nodeId) || 0) + 1);
  const lines = [`batch,${tid},${now()}`];
  const pending = profile.head.children.map((node) => [node, 0]);
  while (pending.length > 0) {
    const [node, depth] = pending.pop();
    const { functionName, url, lineNumber } = node.callFrame;
    if (url === __filename) continue;
    const numbers = [depth, Math.round(node.selfSize), counts.get(node.id) || 0, lineNumber + 1];
    lines.push(`function,${numbers},${escape(functionName)},${escape(url)}`);
    for (const child of node.children) pending.push([child, depth + 1]);
  }
  return `${lines.join('\n')}\n`;
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code === 'EPERM';
  }
}

function sample() {
  const settings = JSON.parse(fs.readFileSync(`${__dirname}/settings.json`, 'utf8'));
  // An isolate has only one sampling heap profiler.
  if (process.execArgv.includes('--heap-prof') || !isRunning(settings.recorder)) return;
  const tid = fs.readlinkSync('/proc/thread-self').split('/').pop();
  const session = new (require('inspector').Session)();
  const output = fs.openSync(`${__dirname}/thread-${tid}-${process.pid}-alloc.log`, 'a');
  const start = () =>
    session.post('HeapProfiler.startSampling', {
      samplingInterval: settings.period,
      includeObjectsCollectedByMajorGC: settings.collected,
      includeObjectsCollectedByMinorGC: settings.collected,
    });

  let isOver = false;
  function report(isLast) {
    if (isOver) return;
    try {
      // A session in the same thread answers before post() returns.
      let profile;
      session.post('HeapProfiler.stopSampling', (error, result) => (profile = result && result.profile));
      isOver = isLast || fstatSync(output).nlink === 0 || !isRunning(settings.recorder);
      if (!isOver) start();
      if (profile) writeFileSync(output, describe(profile, tid));
      if (isOver) closeSync(output);
    } catch {
      isOver = true;
    }
    if (isOver) session.disconnect();
  }

  session.connect();
  process.on('exit', () => report(true));
  if (settings.collected) setInterval(report, 1000, false).unref();
  start();
}

try {
  sample();
} catch {
  // The recording is over, or this Node.js has no inspector.
}
