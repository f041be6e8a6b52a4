// Runs V8's sampling heap profiler in each thread of a program that wick launched, and writes its findings beside
// this file. It must never disturb the program, so any failure just ends the sampling.
'use strict';

const fs = require('fs');

const LARGEST_SHARE_FOR_REPORTS = 0.01;
const USUAL_SHARE_FOR_REPORTS = 0.002;
const END_MARGIN_MS = 100;

// Taken now, because programs replace these with fakes.
const { closeSync, fstatSync, writeFileSync } = fs;
const now = process.hrtime.bigint;
const later = setTimeout;

const escape = (text) =>
  text.replace(/[\\,"]|[^ -\uffff]/g, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);

function describe(profile, tid, urls) {
  const counts = new Map();
  for (const { nodeId } of profile.samples) counts.set(nodeId, (counts.get(nodeId) || 0) + 1);
  const lines = [`batch,${tid},${now()}`];
  const pending = profile.head.children.map((node) => [node, 0]);
  while (pending.length > 0) {
    const [node, depth] = pending.pop();
    const { functionName, scriptId, lineNumber } = node.callFrame;
    const url = node.callFrame.url || urls.get(scriptId) || '';
    if (url === __filename) continue;
    const numbers = [depth, Math.round(node.selfSize), counts.get(node.id) || 0, lineNumber + 1];
    lines.push(`function,${numbers},${escape(functionName)},${escape(url)}`);
    for (const child of node.children) pending.push([child, depth + 1]);
  }
  return `${lines.join('\n')}\n`;
}

// Taking a profile runs the collector, which frees a script that has finished before V8 looks up its name.
// The debugger can list them first, but it leaves promises slower, so this is only for the exit.
function listScripts(session) {
  const urls = new Map();
  session.on('Debugger.scriptParsed', ({ params }) => urls.set(params.scriptId, params.url));
  session.post('Debugger.enable');
  session.post('Debugger.disable');
  return urls;
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code === 'EPERM';
  }
}

// A report costs a full collection, and more while V8 recovers from it, so reports are spaced to take a small share
// of the time. A signal that kills the process loses what came after the last, so the spacing grows with its age.
// One comes just before `endMs`, if the recording has a set end.
function millisecondsToNextReport(lastCostMs, ageMs, endMs) {
  const usual = Math.min(lastCostMs / USUAL_SHARE_FOR_REPORTS, ageMs);
  const spacing = Math.max(1000, lastCostMs / LARGEST_SHARE_FOR_REPORTS, usual);
  const lastChance = endMs - Number(now()) / 1e6 - 2 * lastCostMs - END_MARGIN_MS;
  return lastChance > END_MARGIN_MS ? Math.min(spacing, lastChance) : spacing;
}

function sample() {
  const settings = JSON.parse(fs.readFileSync(`${__dirname}/settings.json`, 'utf8'));
  // An isolate has only one sampling heap profiler.
  if (process.execArgv.includes('--heap-prof') || !isRunning(settings.recorder)) return;
  const tid = fs.readlinkSync('/proc/thread-self').split('/').pop();
  const session = new (require('inspector').Session)();
  const output = fs.openSync(`${__dirname}/thread-${tid}-${process.pid}-alloc.log`, 'a');

  const started = now();
  let isOver = false;
  function report(isLast) {
    if (isOver) return;
    try {
      const began = now();
      const urls = isLast ? listScripts(session) : new Map();
      // A session in the same thread answers before post() returns.
      let profile;
      session.post('HeapProfiler.stopSampling', (error, result) => (profile = result && result.profile));
      if (profile) writeFileSync(output, describe(profile, tid, urls));
      isOver = isLast || fstatSync(output).nlink === 0 || !isRunning(settings.recorder);
      if (isOver) closeSync(output);
      else resume(Number(now() - began) / 1e6);
    } catch {
      isOver = true;
    }
    if (isOver) session.disconnect();
  }

  function resume(lastCostMs) {
    const ageMs = Number(now() - started) / 1e6;
    if (settings.collected) later(report, millisecondsToNextReport(lastCostMs, ageMs, settings.endMs), false).unref();
    session.post('HeapProfiler.startSampling', {
      samplingInterval: settings.period,
      includeObjectsCollectedByMajorGC: settings.collected,
      includeObjectsCollectedByMinorGC: settings.collected,
    });
  }

  session.connect();
  process.on('exit', () => report(true));
  resume(0);
}

try {
  sample();
} catch {
  // The recording is over, or this Node.js has no inspector.
}
