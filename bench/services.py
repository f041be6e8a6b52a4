"""The long-running programs that the flight recorder is measured on, and the agent itself."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.harness import DATA, ROOT, RUNS, TOOLS, WICK, Command

PROGRAMS = ROOT / "bench" / "programs"
ASYNC_PROFILER = TOOLS / "async-profiler" / "async-profiler-4.1.jar"


@contextlib.contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[str]]:
    """A process in a group of its own, which is killed afterwards."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, process_group=0) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def java_service(rest_ms: int = 0) -> Command:
    classes = DATA / "orders"
    subprocess.run(["javac", "-d", classes, PROGRAMS / "Orders.java"], check=True)
    return ["java", "-Xmx256m", "-XX:+UseG1GC", "-cp", f"{classes}:{ASYNC_PROFILER}", "Orders", str(rest_ms)]


def python_service(rest_ms: int = 0) -> Command:
    return ["/usr/bin/python3", PROGRAMS / "prices.py", str(rest_ms)]


def ask(service: subprocess.Popen[str], line: str = "") -> int:
    """The number of requests that it has handled."""
    assert service.stdin and service.stdout
    print(line, file=service.stdin, flush=True)
    return int(service.stdout.readline())


def cpu_seconds(pid: int) -> float:
    """Of all a process's threads, from the kernel's clock for it (MAKE_PROCESS_CPUCLOCK)."""
    return time.clock_gettime(~pid << 3 | 2)


def own_shares(service: int, own_seconds: Callable[[], float], seconds: float) -> list[float]:
    """A profiler's CPU time in % of the service's, in equal windows."""
    readings = [(cpu_seconds(service), own_seconds())]
    for _ in range(RUNS):
        time.sleep(seconds / RUNS)
        readings.append((cpu_seconds(service), own_seconds()))
    return [100 * (after[1] - before[1]) / (after[0] - before[0]) for before, after in zip(readings, readings[1:])]


@contextlib.contextmanager
def agent(ring: Path, *flags: str) -> Iterator[subprocess.Popen[str]]:
    """It is recording on entry, and has sealed its ring on leaving."""
    with running([WICK, "agent", "--dir", ring, "--engine", "bpf", "--max-overhead", "0", *flags]) as process:
        assert process.stderr
        if not any("recording into" in line for line in process.stderr):
            raise RuntimeError("the agent did not start; this benchmark needs root")
        yield process
        process.terminate()
        process.wait()
