"""What `alloc` and `heap` cost programs that do little but allocate, beside async-profiler, memray and V8's own."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from bench.harness import TOOLS, WICK, Command, heading, interleave, measure, report, spread
from bench.java import async_profiler, classes
from bench.services import PROGRAMS
from bench.turns import slowdowns

WORKLOADS = {
    "tree": "A program that fills and frees trees of strings",
    "bare": "A loop of nothing but malloc and free",
}


def time_ratio(command: Command) -> float:
    return float(measure(command, keep_stdout=True).stdout.split()[-1])


def native(program: Path, workload: str) -> None:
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


def recorder(folder: Path, *flags: str) -> Command:
    return [WICK, "record", "-q", "--no-events", "-o", folder / f"{'_'.join(flags)}.wick", "-e", *flags, "--"]


def compare(title: str, alone: Command, rivals: dict[str, tuple[Command, Command]], seconds: float) -> None:
    heading(f"{title}: % added to its CPU time + % used by wick's own process")
    for name, (added, own) in slowdowns(alone, rivals, warm_up=seconds, seconds=seconds).items():
        figure = spread(added) + (f" + {statistics.median(own):.1f}" if any(own) else "")
        has_goal = name == "wick -e alloc"
        report(name, figure, "under 5" if has_goal else "", statistics.median(added) < 5 if has_goal else None)


def java(folder: Path) -> None:
    def command(*options: str) -> Command:
        # A heap that does not adapt, and compiling in the foreground, make the copies alike.
        steady = ["-Xms512m", "-Xmx512m", "-Xmn256m", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch", "-Xbatch"]
        return ["java", *steady, *options, "-cp", classes(), "Allocating"]

    rivals: dict[str, tuple[Command, Command]] = {
        "wick -e alloc": (recorder(folder, "alloc"), command()),
        "wick -e alloc --alloc-period 512K": (recorder(folder, "alloc", "--alloc-period", "512K"), command()),
        "async-profiler": ((), command(async_profiler(f"quiet,event=alloc,file={folder / 'peer.jfr'}"))),
    }
    compare("Java", command(), rivals, 4)


def python(folder: Path) -> None:
    interpreter, script = TOOLS / "venv/bin/python", PROGRAMS / "records.py"
    memray: Command = [interpreter, "-m", "memray", "run", "-q", "-f", "-o", "/dev/null"]
    rivals: dict[str, tuple[Command, Command]] = {
        "wick -e alloc": (recorder(folder, "alloc"), [interpreter, script]),
        "wick -e alloc,heap": (recorder(folder, "alloc,heap"), [interpreter, script]),
        "memray, without small objects": ((), [*memray, script]),
        "memray --trace-python-allocators": ((), [*memray, "--trace-python-allocators", script]),
    }
    compare("CPython", [interpreter, script], rivals, 2.5)


def node(folder: Path) -> None:
    for title, style in (("Node.js, a script", "script"), ("Node.js, in the event loop", "loop")):
        program: Command = [PROGRAMS / "records.js", style]
        rivals: dict[str, tuple[Command, Command]] = {
            "wick -e alloc": (recorder(folder, "alloc"), ["node", *program]),
            "--heap-prof": ((), ["node", "--heap-prof", f"--heap-prof-dir={folder}", *program]),
        }
        compare(title, ["node", *program], rivals, 3)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["gcc", "-O2", "-fno-builtin", "-o", folder / "churn", PROGRAMS / "churn.c"], check=True)
        for workload in WORKLOADS:
            native(folder / "churn", workload)
        for runtime in (java, python, node):
            runtime(folder)
