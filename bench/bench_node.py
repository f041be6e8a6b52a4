"""Node.js: a sample's cost and the hot functions beside --cpu-prof, and attaching."""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from bench.harness import ROOT, WICK, Command, heading, interleave, measure, report, spread

PROGRAMS = ROOT / "bench/programs"
SPLIT = ROOT / "tests/programs/node/split.js"
SECONDS = 1.0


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


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for part in (sample_cost, agreement, attaching):
            part(Path(name))
