"""Measures slowdowns of a few percent on a noisy machine.

Copies of one workload, each under another profiler or none, run at once on one CPU. Taking turns every few
milliseconds, they meet the same noise. A workload answers each line of input with the work that it has done.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bench.harness import RUNS, Command
from bench.services import ask, cpu_seconds, running

PINNED: Command = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]


@dataclass
class Copy:
    process: subprocess.Popen[str]  # the workload, or the profiler that launched it
    pid: int  # the workload


@dataclass
class Spent:
    """CPU seconds for each piece of work."""

    workload: float
    launcher: float


@contextlib.contextmanager
def pinned_copy(workload: Command, launcher: Command = ()) -> Iterator[Copy]:
    with running([*launcher, *PINNED, "sh", "-c", 'echo $$; exec "$@"', "sh", *workload]) as process:
        assert process.stdout
        yield Copy(process, int(process.stdout.readline()))


def spend(copies: Mapping[str, Copy], seconds: float) -> dict[str, Spent]:
    def reading(copy: Copy) -> tuple[float, float, float]:
        done = ask(copy.process)
        return done, cpu_seconds(copy.pid), cpu_seconds(copy.process.pid) if copy.process.pid != copy.pid else 0

    before = {name: reading(copy) for name, copy in copies.items()}
    time.sleep(seconds)
    spent = {}
    for name, copy in copies.items():
        done, workload, launcher = (later - earlier for earlier, later in zip(before[name], reading(copy)))
        spent[name] = Spent(workload / done, launcher / done)
    return spent


def slowdowns(
    alone: Command, rivals: Mapping[str, tuple[Command, Command]], warm_up: float, seconds: float
) -> dict[str, tuple[list[float], list[float]]]:
    """For each (launcher, workload): what it adds to the workload's CPU time and what it uses itself, in percent."""
    results: dict[str, tuple[list[float], list[float]]] = {name: ([], []) for name in rivals}
    for _ in range(RUNS):
        with contextlib.ExitStack() as stack:
            copies = {"alone": stack.enter_context(pinned_copy(alone))}
            for name, (launcher, workload) in rivals.items():
                copies[name] = stack.enter_context(pinned_copy(workload, launcher))
            spend(copies, warm_up)
            spent = spend(copies, seconds)
        for name, (added, own) in results.items():
            added.append(100 * (spent[name].workload / spent["alone"].workload - 1))
            own.append(100 * spent[name].launcher / spent["alone"].workload)
    return results
