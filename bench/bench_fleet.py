"""`wick serve` on one core, under a simulated fleet. WICK_BENCH_STORE=folder or clickhouse runs just that one."""

from __future__ import annotations

import importlib
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bench.harness import RUNS, SHARED, WICK, heading, measure, report, spread
from bench.inputs import generated
from bench.services import cpu_seconds

# The tests' helpers have no annotations, so they are imported where the type checker does not follow.
servers = importlib.import_module("tests.support.servers")

STACKS = 100_000
# In 10 s at 99 Hz: a host that uses 7% of a core, and one that keeps eight cores busy.
LIGHT, BUSY = 70, 7920


def simulate(server: Any, services: int, hosts: int, samples: int, seconds: int, mode: str) -> dict[str, float]:
    load = [str(number) for number in (services, hosts, samples, seconds)]
    command = [WICK.parent / "simulate_fleet", server.url, generated("pprof", STACKS), *load, mode]
    outcome: dict[str, float] = json.loads(measure(command, keep_stdout=True).stdout)
    return outcome


def peak_mb(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def store_an_hour(server: Any, stored_bytes: Callable[[], int]) -> None:
    simulate(server, 1, 200, LIGHT, 3600, "backlog")
    entries = server.metric("wick_stack_entries_total")
    size = stored_bytes() / entries
    sent = server.metric("wick_received_bytes_total") / entries
    figure = f"{size:.1f} (as .wick chunks: {sent:.0f}), of {entries / 1e6:.1f} million"
    report("bytes stored for each stack entry, names included", figure, "under 10", size < 10)


def show_the_hour(server: Any, engines: Sequence[int], page: Path) -> None:
    def draw(restart: bool) -> tuple[float, float]:
        """Wall time, and the CPU time of the command, the server and ClickHouse together."""
        if restart:
            server.kill()
            server.start()
        before = sum(map(cpu_seconds, [server.process.pid, *engines]))
        cost = measure([WICK, "flame", server.url, "--label", "service=service-0", "-o", page])
        return cost.wall, cost.cpu + sum(map(cpu_seconds, [server.process.pid, *engines])) - before

    for what, restart in [("after a restart", True), ("again", False)]:
        walls, cpus = zip(*(draw(restart) for _ in range(3 if restart else RUNS)))
        figure = f"{spread(walls, ' s')}, {statistics.median(cpus):.2f} s of CPU"
        report(f"an hour of 200 hosts as a page, {what}", figure, "under 1 s", statistics.median(walls) < 1)


def live(server: Any, engines: Sequence[int], hosts: int, samples: int, seconds: int) -> None:
    def counters() -> list[float]:
        own = [cpu_seconds(server.process.pid), sum(map(cpu_seconds, engines))]
        return [*own, server.metric("wick_stack_entries_total"), server.metric("wick_received_bytes_total")]

    before = counters()
    outcome = simulate(server, 5, hosts, samples, seconds, "live")
    cpu, engine_cpu, entries, received = ((now - then) / outcome["stored"] for now, then in zip(counters(), before))
    rate = outcome["stored"] / outcome["seconds"]
    figure = f"{rate:.0f} uploads/s, {outcome['refused']:.0f} refused, {100 * cpu * rate:.0f}% of the core"
    keeps_up = not outcome["refused"] and outcome["seconds"] < seconds + 1
    goal = "keeps up" if hosts == 1000 else ""
    report(
        f"{hosts:,} hosts, {entries:.0f} stacks in {received / 1e3:.0f} kB each",
        figure,
        goal,
        keeps_up if goal else None,
    )
    costs = f"{1000 * cpu:.2f} ms an upload" + (f" (ClickHouse: {1000 * engine_cpu:.2f})" if engines else "")
    report("", f"{costs}, peak memory so far {peak_mb(server.process.pid):.0f} MB")


def take_uploads(server: Any, engines: Sequence[int]) -> None:
    server.kill()
    server.start()
    live(server, engines, 1000, LIGHT, 10)
    live(server, engines, 100, BUSY, 5)
    for _ in range(2):
        live(server, engines, 10_000, LIGHT, 10)


def run(folder: Path, flags: Sequence[Any], engines: Sequence[int], stored_bytes: Callable[[], int]) -> None:
    with servers.Server(folder, *flags, wrapper=["taskset", "-c", str(max(os.sched_getaffinity(0)))]) as server:
        store_an_hour(server, stored_bytes)
        show_the_hour(server, engines, folder / "hour.html")
        take_uploads(server, engines)


def main() -> None:
    if not (SHARED / "make-profile").exists():
        print("skipped: ../shared/make-profile is absent")
        return
    subprocess.run(["cmake", "--build", WICK.parent, "--target", "simulate_fleet"], check=True, capture_output=True)
    chosen = os.environ.get("WICK_BENCH_STORE", "folder clickhouse")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "folder" in chosen:
            heading("In a folder")
            store = folder / "store"
            run(folder, ["--dir", store], [], lambda: sum(file.stat().st_size for file in store.iterdir()))
        if "clickhouse" in chosen:
            heading("In two shards of Debian's ClickHouse, on the same machine")
            size = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'wick'"
            with servers.Cluster(folder) as cluster:
                pids = [shard.process.pid for shard in cluster.shards]
                run(folder, cluster.flags, pids, lambda: sum(int(shard.sql(size)) for shard in cluster.shards))
