"""What the flight recorder costs a busy service, beside JFR, async-profiler and py-spy."""

from __future__ import annotations

import contextlib
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench.harness import RUNS, TOOLS, WICK, Command, heading, interleave, measure, report, spread
from bench.services import agent, ask, cpu_seconds, java_service, python_service, running

RATE = 99
SPEED_UP = 50  # a loss at 99 Hz is below the noise, so it is measured at this many times the rate
SETTLE_SECONDS = 0.6
WARM_UP_SECONDS = 18

# Entering one starts a profiler, and gives the pid of its own process if it has one.
Profiler = Callable[[], contextlib.AbstractContextManager["int | None"]]


def window(service: subprocess.Popen[str], seconds: float, profiler: int | None = None) -> tuple[float, float]:
    """The service's CPU time a request, and the profiler's CPU time as a share of the service's."""

    def reading() -> tuple[int, float, float]:
        return ask(service), cpu_seconds(service.pid), cpu_seconds(profiler) if profiler else 0

    before = reading()
    time.sleep(seconds)
    requests, used, own = (later - earlier for earlier, later in zip(before, reading()))
    return used / requests, own / used


def cost(service: subprocess.Popen[str], profiler: Profiler, seconds: float) -> tuple[float, float]:
    """The service's loss against the time just before, and the profiler's own time, in percent."""
    alone, _ = window(service, 0.5)
    with profiler() as pid:
        time.sleep(SETTLE_SECONDS)
        profiled, own = window(service, seconds, pid)
    return 100 * (profiled / alone - 1), 100 * own


@contextlib.contextmanager
def wick(service: subprocess.Popen[str], rate: int) -> Iterator[int]:
    with tempfile.TemporaryDirectory() as ring, agent(Path(ring), "-p", str(service.pid), "-F", str(rate)) as process:
        yield process.pid


@contextlib.contextmanager
def inside(service: subprocess.Popen[str], start: str, stop: str) -> Iterator[None]:
    ask(service, start)
    yield
    ask(service, stop)


@contextlib.contextmanager
def py_spy(service: subprocess.Popen[str]) -> Iterator[int]:
    flags = ["-r", str(RATE), "-p", str(service.pid), "-f", "raw", "-o", "/dev/null"]
    with running([TOOLS / "venv/bin/py-spy", "record", *flags]) as process:
        yield process.pid


def own_time(service: subprocess.Popen[str]) -> tuple[list[float], float]:
    """At the real rate, once the agent has met the commonest code: its CPU time, and the overhead that it records."""
    with tempfile.TemporaryDirectory() as ring, agent(Path(ring), "-p", str(service.pid)) as process:
        time.sleep(WARM_UP_SECONDS)
        own = [100 * window(service, 2, process.pid)[1] for _ in range(RUNS)]
        events = measure([WICK, "events", ring, "--type", "overhead", "--json"], keep_stdout=True).stdout
    return own, json.loads(events.splitlines()[-1])["fields"]["percent"]


def java_peers(service: subprocess.Popen[str]) -> dict[str, tuple[Profiler, int]]:
    fast = f"async start,event=cpu,interval={10**9 // (RATE * SPEED_UP)}"
    return {
        "async-profiler, scaled down": (partial(inside, service, fast, "async stop"), SPEED_UP),
        "JFR, profile settings": (partial(inside, service, "jfr", "jfr-stop"), 1),
    }


def python_peers(service: subprocess.Popen[str]) -> dict[str, tuple[Profiler, int]]:
    return {"py-spy, without its pauses": (partial(py_spy, service), 1)}


def compare(
    name: str, command: Command, peers_of: Callable[[subprocess.Popen[str]], dict[str, tuple[Profiler, int]]]
) -> None:
    heading(f"{name} at {RATE} Hz, in % of its CPU time (its loss + the profiler's own time)")
    with running(command) as service:
        peers = peers_of(service)
        rivals = {
            "wick": partial(cost, service, partial(wick, service, RATE * SPEED_UP), 0.7),
            **{peer: partial(cost, service, profiler, 0.7) for peer, (profiler, _) in peers.items()},
        }
        own, recorded = own_time(service)
        interleave(rivals, runs=1)  # JFR's first start makes the JVM compile much again
        runs = interleave(rivals)
    loss = [run[0] / SPEED_UP for run in runs["wick"]]
    total = statistics.median(loss) + statistics.median(own)
    report("wick, its loss scaled down", f"{spread(loss)} + {spread(own)} = {total:.2f}", "0.5", total < 0.5)
    report("wick, by its own account, with probes for events", f"{recorded:.2f}", "0.5", recorded < 0.5)
    for peer, (_, scale) in peers.items():
        report(peer, f"{spread([run[0] / scale for run in runs[peer]])} + {spread([run[1] for run in runs[peer]])}")


def main() -> None:
    compare("Java", java_service(), java_peers)
    compare("Python", python_service(), python_peers)
