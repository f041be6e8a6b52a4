"""What the default events cost a busy service: its probes, and wick's own work on them."""

from __future__ import annotations

import contextlib
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.harness import ROOT, RUNS, TOOLS, WICK, Command, heading, report, spread
from bench.probes import count_hits, hit_seconds
from bench.services import cpu_seconds, java_service, own_shares, python_service, running

SETTLE_SECONDS = 8
WINDOW_SECONDS = 2


@contextlib.contextmanager
def busy(command: Command) -> Iterator[int]:
    with running(command) as service:
        yield service.pid


@contextlib.contextmanager
def node_under_load() -> Iterator[int]:
    with running(["node", ROOT / "examples/node-table/server.js", "0"]) as server:
        assert server.stdout
        url = server.stdout.readline().strip()
        with running(["node", TOOLS / "node-tools/node_modules/autocannon/autocannon.js", "-c", "4", "-d", "600", url]):
            yield server.pid


def compare(name: str, pid: int, folder: Path) -> None:
    """Two recorders watch the service at once, and take almost no samples. Only one asks for events."""
    record: Command = [WICK, "record", "--engine", "bpf", "-F", "1", "-p", str(pid), "-o"]
    profile = folder / "events.wick"
    with running([*record, profile]) as asking, running([*record, folder / "none.wick", "--no-events"]) as plain:
        time.sleep(SETTLE_SECONDS)
        before = cpu_seconds(pid)
        own = own_shares(pid, lambda: cpu_seconds(asking.pid) - cpu_seconds(plain.pid), RUNS * WINDOW_SECONDS)
        used = cpu_seconds(pid) - before
        asking.terminate()
        asking.wait()
    hits = count_hits(profile, SETTLE_SECONDS) / used
    lost = 100 * hits * hit_seconds()
    total = lost + statistics.median(own)
    report(f"{name}, {hits:.0f} hits a second", f"{lost:.2f} + {spread(own)} = {total:.2f}", "0.5", total < 0.5)


def main() -> None:
    heading(f"Default events, in % of the service's CPU time (probe hits at {hit_seconds() * 1e6:.1f} µs + wick's own)")
    services = {"Java": busy(java_service()), "Python": busy(python_service()), "Node.js": node_under_load()}
    with tempfile.TemporaryDirectory() as folder:
        for name, service in services.items():
            with service as pid:
                compare(name, pid, Path(folder))
