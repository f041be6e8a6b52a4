"""What every benchmark shares: timing whole commands, interleaving rivals, and printing figures."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, Union

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
SHARED = ROOT.parent / "shared"
WICK = Path(os.environ.get("WICK", ROOT / "build" / "wick"))
# Generated inputs are kept here between runs.
DATA = TOOLS / "bench-data"
RUNS = int(os.environ.get("WICK_BENCH_RUNS", "7"))

Command = Sequence[Union[str, Path]]
Result = TypeVar("Result")


@dataclass
class Cost:
    """Of a command and all the children that it waited for. Times are seconds."""

    wall: float
    cpu: float
    peak_mb: float
    stdout: str


def measure(command: Command, keep_stdout: bool = False, env: Mapping[str, str] | None = None) -> Cost:
    """Runs a command to its end; a failure raises, with what the command said."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile() as peak:
        started = time.perf_counter()
        # A child of this interpreter would inherit its peak memory, so a small program does the measuring.
        child = subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", "-o", peak.name, *command],
            stdout=out if keep_stdout else subprocess.DEVNULL,
            stderr=errors,
            env={**os.environ, **(env or {})},
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
        child.returncode = status
        if status:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{errors.read().decode(errors='replace')}")
        out.seek(0)
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024, out.read().decode(errors="replace"))


def interleave(rivals: Mapping[str, Callable[[], Result]], runs: int = RUNS) -> dict[str, list[Result]]:
    """Runs the rivals in turn, `runs` times, so that a noisy spell hits all of them alike."""
    results: dict[str, list[Result]] = {name: [] for name in rivals}
    for _ in range(runs):
        for name, run in rivals.items():
            results[name].append(run())
    return results


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median, with the least and the greatest."""
    return f"{statistics.median(values):.3g}{unit} ({min(values):.3g} to {max(values):.3g})"


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def report(what: str, figure: str, goal: str = "", met: bool | None = None) -> None:
    verdict = {True: ": met", False: ": MISSED", None: ""}[met]
    print(f"  {what:<52} {figure}" + (f"   [goal {goal}{verdict}]" if goal else ""), flush=True)
