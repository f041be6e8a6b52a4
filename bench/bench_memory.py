"""What `alloc` and `heap` cost a C program, beside async-profiler's sampler of native allocations."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from bench.harness import ROOT, WICK, Command, heading, interleave, measure, report, spread
from bench.java import async_profiler

WORKLOADS = {
    "tree": "A program that fills and frees trees of strings",
    "bare": "A loop of nothing but malloc and free",
}


def time_ratio(command: Command) -> float:
    return float(measure(command, keep_stdout=True).stdout.split()[-1])


def compare(program: Path, workload: str) -> None:
    folder = program.parent
    peer = async_profiler("").split(":", 1)[1].split("=")[0]
    record: Command = [WICK, "record", "-q", "--no-events", "-o", folder / "memory.wick", "-e"]
    prefixes: dict[str, Command] = {
        "alone": [],
        "wick -e alloc": [*record, "alloc", "--"],
        "wick -e alloc,heap": [*record, "alloc,heap", "--"],
        "async-profiler, nativemem=512k,nofree": [
            "env",
            f"LD_PRELOAD={peer}",
            f"ASPROF_COMMAND=start,nativemem=512k,nofree,cstack=dwarf,file={folder / 'peer.jfr'}",
        ],
    }
    times = interleave({name: partial(time_ratio, [*prefix, program, workload]) for name, prefix in prefixes.items()})
    # The two halves of the program are not laid out alike, so even alone their ratio is not quite 1.
    alone = times.pop("alone")
    heading(f"{WORKLOADS[workload]}: % added to its CPU time")
    for name, profiled in times.items():
        added = [100 * (after / before - 1) for before, after in zip(alone, profiled)]
        has_goal = name == "wick -e alloc"
        report(name, spread(added), "under 5" if has_goal else "", statistics.median(added) < 5 if has_goal else None)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "churn"
        subprocess.run(
            ["gcc", "-O2", "-fno-builtin", "-o", program, ROOT / "bench" / "programs" / "churn.c"], check=True
        )
        for workload in WORKLOADS:
            compare(program, workload)
