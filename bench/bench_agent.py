"""What the flight recorder costs a busy service, beside JFR, async-profiler and py-spy."""

from __future__ import annotations

import contextlib
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.harness import RUNS, TOOLS, WICK, Command, heading, measure, report, spread
from bench.probes import count_hits, hit_seconds
from bench.services import agent, ask, cpu_seconds, java_service, own_shares, python_service, running
from bench.turns import Copy, pinned_copy, spend

RATE = 99
SPEED_UP = 50  # a loss at 99 Hz is below the noise, so it is measured at this many times the rate
WARM_UP_SECONDS = 20
SEGMENT_SECONDS = 120


@dataclass
class Rival:
    start: Callable[[Copy], contextlib.AbstractContextManager[object]]
    speed_up: int = 1


@contextlib.contextmanager
def fast_agent(copy: Copy) -> Iterator[None]:
    flags = ["-p", str(copy.pid), "-F", str(RATE * SPEED_UP), "--no-events"]
    with tempfile.TemporaryDirectory() as ring, agent(Path(ring), *flags):
        yield


@contextlib.contextmanager
def inside(start: str, stop: str, copy: Copy) -> Iterator[None]:
    ask(copy.process, start)
    yield
    ask(copy.process, stop)


def py_spy(pid: int) -> Command:
    return [TOOLS / "venv/bin/py-spy", "record", "-r", str(RATE), "-p", str(pid), "-f", "raw", "-o", "/dev/null"]


def losses(service: Command, rivals: Mapping[str, Rival]) -> dict[str, list[float]]:
    """Each rival has a copy of the service. Its loss is the % of that copy's time that the profiler takes."""

    def standing() -> dict[str, float]:
        time.sleep(0.6)
        spent = spend(copies, 0.5 * len(copies))
        return {name: spent[name].workload / spent["alone"].workload for name in rivals}

    def run() -> dict[str, float]:
        before = standing()
        with contextlib.ExitStack() as profilers:
            for name, rival in rivals.items():
                profilers.enter_context(rival.start(copies[name]))
            during = standing()
        return {name: 100 * (1 - before[name] / during[name]) / rival.speed_up for name, rival in rivals.items()}

    with contextlib.ExitStack() as stack:
        copies = {name: stack.enter_context(pinned_copy(service)) for name in ("alone", *rivals)}
        run()  # JFR's first start makes the JVM compile much again
        spend(copies, WARM_UP_SECONDS / 4 * len(copies))
        runs = [run() for _ in range(RUNS)]
    return {name: [each[name] for each in runs] for name in rivals}


def report_agent(command: Command, loss: list[float]) -> None:
    """Its own time is taken at the real rate, through a whole segment, so that the mean includes sealing one."""
    with running(command) as service, tempfile.TemporaryDirectory() as ring:
        with agent(Path(ring), "-p", str(service.pid)) as process:
            time.sleep(WARM_UP_SECONDS)
            own = own_shares(service.pid, partial(cpu_seconds, process.pid), SEGMENT_SECONDS)
        probes = 100 * count_hits(Path(ring), WARM_UP_SECONDS) * hit_seconds() / SEGMENT_SECONDS
        listing: Command = [WICK, "events", ring, "--type", "overhead", "--json", "--since", f"{WARM_UP_SECONDS + 5}s"]
        lines = measure(listing, keep_stdout=True).stdout.splitlines()
    total = statistics.median(loss) + probes + statistics.mean(own)
    report("wick: the service's loss to samples, scaled down", spread(loss))
    report("wick: its loss to probes", f"{probes:.2f}")
    report("wick: own time", f"{spread(own)}, mean {statistics.mean(own):.2f}")
    report("wick: in all", f"{total:.2f}", "0.5", total < 0.5)
    report("wick: by its own account", spread([json.loads(line)["fields"]["percent"] for line in lines]))


def java() -> None:
    heading(f"Java at {RATE} Hz, in % of the service's CPU time")
    fast = f"async start,event=cpu,interval={10**9 // (RATE * SPEED_UP)}"
    rivals = {
        "wick": Rival(fast_agent, SPEED_UP),
        "async-profiler, scaled down": Rival(partial(inside, fast, "async stop"), SPEED_UP),
        "JFR, profile settings": Rival(partial(inside, "jfr", "jfr-stop")),
    }
    measured = losses(java_service(), rivals)
    report_agent(java_service(), measured.pop("wick"))
    for name, loss in measured.items():
        report(name, spread(loss))


def python() -> None:
    heading(f"Python at {RATE} Hz, in % of the service's CPU time")
    report_agent(python_service(), losses(python_service(), {"wick": Rival(fast_agent, SPEED_UP)})["wick"])
    with running(python_service()) as service:
        ask(service)
        with running(py_spy(service.pid)) as peer:
            time.sleep(1)
            own = own_shares(service.pid, partial(cpu_seconds, peer.pid), 7)
            report("py-spy: own time, without the service's pauses", spread(own))


def main() -> None:
    java()
    python()
