"""Node.js: a sample's cost and the hot functions beside --cpu-prof, attaching, and what events and `alloc` cost."""

from __future__ import annotations

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from bench.harness import ROOT, TOOLS, WICK, Command, heading, interleave, measure, report, spread

PROGRAMS = ROOT / "bench/programs"
SPLIT = ROOT / "tests/programs/node/split.js"
SECONDS = 1.0
PROBE_HIT_SECONDS = 12e-6


def wick(folder: Path, engine: str, *flags: str) -> Command:
    return [WICK, "record", "--engine", engine, "-o", folder / "out.wick", *flags, "--", "node"]


def cpu_prof(folder: Path) -> Command:
    return ["node", "--cpu-prof", f"--cpu-prof-dir={folder}", "--cpu-prof-name=out.cpuprofile"]


def printed(command: Command) -> Any:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return json.loads(result.stdout.splitlines()[-1])


def sample_rate(path: Path) -> float:
    cpu = printed([WICK, "info", "--json", path])["kinds"]["cpu"]
    return float(cpu["samples"] / cpu["weight"] * 1e9)


def sample_cost(folder: Path) -> None:
    heading("A sample of 30 JavaScript frames, in µs (lost by the target + used by the profiler)")
    rivals: dict[str, Command] = {
        "alone": ["node"],
        "--cpu-prof": cpu_prof(folder),
        "wick, bpf": wick(folder, "bpf", "--no-events"),
        "wick, ptrace": wick(folder, "ptrace", "--no-events"),
    }
    program: Command = [PROGRAMS / "interrupted.js", str(SECONDS)]
    runs = interleave({name: partial(printed, [*node, *program]) for name, node in rivals.items()})
    alone = runs.pop("alone")
    rates = {"--cpu-prof": sample_rate(folder / "out.cpuprofile"), "wick, bpf": 999, "wick, ptrace": 99}
    totals = {}
    for name, results in runs.items():
        parts = []
        for part in ("target", "profiler"):
            background = statistics.median(run[part] for run in alone)
            parts.append([(run[part] - background) * 1e6 / (rates[name] * SECONDS) for run in results])
        totals[name] = statistics.median(map(sum, zip(*parts)))
        report(name, " + ".join(map(spread, parts)))
    ratio = totals["wick, bpf"] / totals["--cpu-prof"]
    report("wick, bpf / --cpu-prof", f"{ratio:.2f}", "1", ratio <= 1)


def agreement(folder: Path) -> None:
    heading("Shares of split.js's three parts, in % (the program's own count in brackets)")
    rivals = {"--cpu-prof": (cpu_prof(folder), "out.cpuprofile"), "wick": (wick(folder, "bpf"), "out.wick")}
    for name, (node, output) in rivals.items():
        truth = printed([*node, SPLIT, "2"])
        top = printed([WICK, "top", "--json", folder / output, "--focus", "^spin "])
        totals = {row["name"]: 100 * row["total"] / top["total"] for row in top["rows"]}
        # --cpu-prof keeps only the innermost 255 frames, so it never sees `deep` itself.
        totals["deep (split.js)"] = totals["descend (split.js)"]
        shares = {part: totals[f"{part} (split.js)"] for part in truth}
        error = max(abs(shares[part] - truth[part]) for part in truth)
        figure = ", ".join(f"{shares[part]:.1f} ({truth[part]:.1f})" for part in truth)
        report(name, f"{figure}; hottest: {top['rows'][0]['name']}", "within 5", error < 5)


def attach_once(folder: Path, pid: int, cache: Path) -> tuple[float, float]:
    """The seconds from starting wick until it takes whole stacks, and its peak MB."""
    output = folder / "out.wick"
    began = time.time()
    command: Command = [WICK, "record", "--engine", "bpf", "-o", output, "-d", "0.2s", "-p", str(pid)]
    cost = measure(command, env={"WICK_CACHE_DIR": str(cache)})
    stacks = measure([WICK, "fold", output, "--until", "0.1s"], keep_stdout=True).stdout.splitlines()
    if not any("_start" in stack and "spin (split.js)" in stack for stack in stacks):
        raise RuntimeError("the recording did not begin with whole stacks")
    start = printed([WICK, "info", "--json", output])["start"].replace("Z", "+00:00")
    return datetime.fromisoformat(start).timestamp() - began, cost.peak_mb


def attaching(folder: Path) -> None:
    heading("Attaching to a running Node.js")
    with subprocess.Popen(["node", SPLIT, "100"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as node:
        try:
            assert node.stdout and node.stdout.readline()
            cold = [attach_once(folder, node.pid, folder / f"cache-{turn}") for turn in range(3)]
            warm = [attach_once(folder, node.pid, folder / "cache-0") for _ in range(5)]
        finally:
            node.kill()
    for name, results, goal in (("first time", cold, 1.0), ("tables cached", warm, 0.3)):
        seconds = [result[0] for result in results]
        megabytes = max(result[1] for result in results)
        report(name, spread(seconds, " s"), f"{goal} s", statistics.median(seconds) < goal)
        report(f"{name}, peak memory", f"{megabytes:.0f} MB", "150", megabytes < 150)


def allocation_cost(folder: Path) -> None:
    heading("Slowdown of a program that does little but allocate, in %")
    rivals: dict[str, Command] = {
        "alone": ["node"],
        "--heap-prof": ["node", "--heap-prof", f"--heap-prof-dir={folder}", "--heap-prof-name=out.heapprofile"],
        "wick -e alloc": wick(folder, "bpf", "-e", "alloc", "--no-events"),
        "events from logs (ptrace, 1 Hz)": wick(folder, "ptrace", "-F", "1"),
    }
    runs = interleave({name: partial(printed, [*node, PROGRAMS / "records.js"]) for name, node in rivals.items()})
    alone = runs.pop("alone")
    for name, results in runs.items():
        slowdown = [100 * (result / base - 1) for result, base in zip(results, alone)]
        if "alloc" in name:
            report(name, spread(slowdown), "5", statistics.median(slowdown) < 5)
        else:
            report(name, spread(slowdown))


def event_cost(folder: Path) -> None:
    """The cost is far below the noise of a timed run, so it is the count of probe hits times what one takes."""
    heading("Events of the example server under load")
    server: Command = [*wick(folder, "bpf"), ROOT / "examples/node-table/server.js", "0"]
    with subprocess.Popen(
        server, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ) as recorder:
        try:
            assert recorder.stdout
            url = recorder.stdout.readline().decode().strip()
            measure(["node", TOOLS / "node-tools/node_modules/autocannon/autocannon.js", "-c", "4", "-a", "2000", url])
        finally:
            os.killpg(recorder.pid, signal.SIGINT)
    info = printed([WICK, "info", "--json", folder / "out.wick"])
    events, busy = info["events"], info["kinds"]["cpu"]["weight"] / 1e9
    hits = 2 * events.get("gc", 0) + events.get("compile", 0) + events.get("deopt", 0)
    share = 100 * hits * PROBE_HIT_SECONDS / busy
    report(f"{hits / busy:.0f} probe hits a CPU second, at 12 µs", f"{share:.2f}%", "0.5", share < 0.5)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for part in (sample_cost, agreement, attaching, allocation_cost, event_cost):
            part(Path(name))
