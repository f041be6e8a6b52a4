"""What the BPF engine costs: a sample beside perf's, start and end, bytes a sample, and the waiting kinds."""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.harness import ROOT, RUNS, WICK, Command, heading, interleave, measure, report, spread
from bench.turns import PINNED

SWITCH_ROUNDS = 25_000


def recorder(folder: Path, *flags: str) -> Command:
    return [WICK, "record", "--engine", "bpf", "-o", folder / "out.wick", *flags, "--"]


def perf(folder: Path, frequency: int, *flags: str) -> Command:
    return ["perf", "record", "-qBN", "-e", "cpu-clock", "-F", str(frequency), "-o", folder / "perf.data", *flags, "--"]


def own_report(command: Command) -> dict[str, float]:
    figures: dict[str, float] = json.loads(measure(command, keep_stdout=True).stdout)
    return figures


def side_by_side(prefixes: Mapping[str, Command], workload: Command) -> dict[str, float]:
    """Runs the rivals at once on one CPU. Taking turns every few ms, they meet the same noise."""
    pinned: Command = [*PINNED, *workload]
    with ThreadPoolExecutor(len(prefixes)) as pool:
        reports = pool.map(own_report, ([*prefix, *pinned] for prefix in prefixes.values()))
        return {name: figures["target"] for name, figures in zip(prefixes, reports)}


def sample_cost(folder: Path, title: str, workload: Command) -> None:
    """The workload takes a number of seconds as its last argument."""
    frequency = 999
    heading(f"{title} at {frequency} Hz, in µs (target + profiler)")
    profilers = {"perf, no stack": perf(folder, frequency), "wick": recorder(folder, "-F", str(frequency))}
    runs = [side_by_side({"alone": [], **profilers}, [*workload, "1"]) for _ in range(RUNS)]
    totals = {}
    for name, prefix in profilers.items():
        target = [(run[name] - run["alone"]) * 1e6 / frequency for run in runs]
        own = own_report([*prefix, *workload, "5"])["profiler"] * 1e6 / (frequency * 5)
        totals[name] = [cost + own for cost in target]
        report(name, f"{spread(target)} + {own:.2f}")
    ratios = [ours / theirs for ours, theirs in zip(totals["wick"], totals["perf, no stack"])]
    report("wick / perf", spread(ratios), "1.2", statistics.median(ratios) <= 1.2)


def start_and_end(folder: Path) -> None:
    heading("Added to the start and end of /bin/true, in ms")
    rivals = {"alone": [], "perf": perf(folder, 999), "wick": recorder(folder)}
    runs = interleave({name: partial(measure, [*prefix, "/bin/true"]) for name, prefix in rivals.items()})
    alone = statistics.median(run.wall for run in runs["alone"])
    added = {name: [(run.wall - alone) * 1e3 for run in results] for name, results in runs.items()}
    report("perf", spread(added["perf"]))
    report("wick", spread(added["wick"]), "150", statistics.median(added["wick"]) < 150)


def file_size(folder: Path, program: Path) -> None:
    heading("Bytes a sample, with times and names")
    workloads: dict[str, Command] = {
        "30 frames, steady": [program, "spin", "3"],
        "xz": ["sh", "-c", f"cat {WICK} {WICK} {WICK} {WICK} | xz -9 -T1"],
    }
    for name, command in workloads.items():
        measure([*recorder(folder), *command])
        info = json.loads(measure([WICK, "info", "--json", folder / "out.wick"], keep_stdout=True).stdout)
        size = (folder / "out.wick").stat().st_size / info["kinds"]["cpu"]["samples"]
        report(name, f"{size:.2f}", "10", size < 10)


def waiting_cost(folder: Path, program: Path) -> None:
    rivals = {"alone": [], **{kind: recorder(folder, "-e", kind) for kind in ("offcpu", "io", "wall")}}
    switch: Command = [program, "switch", str(SWITCH_ROUNDS)]
    runs = interleave({name: partial(own_report, [*prefix, *switch]) for name, prefix in rivals.items()})
    alone = statistics.median(run["target"] for run in runs.pop("alone"))
    heading(f"Slowdown at {2 * SWITCH_ROUNDS / alone:,.0f} switches a second, in % (target + profiler)")
    for name, results in runs.items():
        slowdown = [100 * (run["target"] / alone - 1) for run in results]
        figure = f"{spread(slowdown)} + {spread([100 * run['profiler'] / alone for run in results])}"
        if name == "offcpu":
            report(name, figure, "5", statistics.median(slowdown) < 5)
        else:
            report(name, figure)


def main() -> None:
    if not shutil.which("perf"):
        raise SystemExit("this benchmark needs perf: run scripts/setup bench")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = folder / "interrupted"
        subprocess.run(["gcc", "-O2", "-pthread", "-o", program, ROOT / "bench/programs/interrupted.c"], check=True)
        sample_cost(folder, "A sample of 30 native frames", [program, "spin"])
        mixed: Command = ["/usr/bin/python3", ROOT / "bench/programs/interrupted.py", "/dev/stdout"]
        sample_cost(folder, "A sample of 50 frames, 22 of them Python's", mixed)
        start_and_end(folder)
        file_size(folder, program)
        waiting_cost(folder, program)
