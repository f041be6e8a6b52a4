"""Java beside async-profiler: the cost of a sample, agreement and attaching."""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from bench.harness import WICK, heading, interleave, measure, report, spread
from bench.java import async_profiler, java


def read(command: str, profile: Path, *flags: str) -> Any:
    return json.loads(measure([WICK, command, profile, "--json", *flags], keep_stdout=True).stdout)


def sample_count(profile: Path, *flags: str) -> int:
    return int(read("top", profile, "--value", "samples", *flags)["total"])


def sample_cost(folder: Path) -> None:
    """The same work at two rates: the difference in CPU time, of JVM and profiler together, over that in samples."""
    workload = ("Steady", 10_000)

    def with_wick(hertz: int) -> tuple[float, int]:
        profile = folder / "cost.wick"
        cost = measure([WICK, "record", "-q", "-F", str(hertz), "-o", profile, "--", *java(*workload)])
        return cost.cpu, sample_count(profile)

    def with_peer(hertz: int) -> tuple[float, int]:
        profile = folder / "cost.jfr"
        cost = measure(java(async_profiler(f"event=cpu,interval={10**9 // hertz},file={profile}"), *workload))
        return cost.cpu, sample_count(profile)

    def microseconds(low: tuple[float, int], high: tuple[float, int]) -> float:
        return 1e6 * (high[0] - low[0]) / (high[1] - low[1])

    costs = interleave(
        {
            "wick": lambda: microseconds(with_wick(99), with_wick(9999)),
            "async-profiler": lambda: microseconds(with_peer(99), with_peer(9999)),
        }
    )
    heading("A sample of 30 Java frames")
    for name, values in costs.items():
        report(name, spread(values, " µs"))
    ratio = statistics.median(costs["wick"]) / statistics.median(costs["async-profiler"])
    report("wick over async-profiler", f"{ratio:.2f}", "at most 1.5", ratio <= 1.5)


def self_shares(profile: Path) -> Counter[str]:
    rows = [row for row in read("top", profile, "-n", "100000", "--focus", r"Cache\.main")["rows"]]
    java_rows = {row["name"]: row["self"] for row in rows if row["kind"] == "java"}
    return Counter({name: 100 * value / sum(java_rows.values()) for name, value in java_rows.items()})


def agreement(folder: Path) -> None:
    """Both profile one run, so that they see the same compiled code.

    async-profiler uses its own stack walker: through AsyncGetCallTrace it gives a sample to the inlined method of the
    instruction after the slow one.
    """
    ours, theirs = folder / "agree.wick", folder / "agree.jfr"
    peer = async_profiler(f"event=cpu,cstack=vm,interval=1100000,file={theirs}")
    measure([WICK, "record", "-q", "-o", ours, "--", *java(peer, "Cache", 10_000_000)])
    our_shares, their_shares = self_shares(ours), self_shares(theirs)
    heading("Self time among the Java methods of the cache example, wick and async-profiler")
    for name, share in their_shares.most_common(4):
        report(name, f"{our_shares[name]:.1f}% and {share:.1f}%")
    worst = max(abs(our_shares[name] - their_shares[name]) for name in our_shares | their_shares)
    report("largest difference", f"{worst:.1f} points", "under 5", worst < 5)


def attach_once(pid: int, folder: Path, cache: Path) -> tuple[float, float]:
    """Seconds from starting wick to its first whole Java stack, and its peak memory in MB."""
    profile = folder / "attach.wick"
    started = time.time()
    command = [str(WICK), "record", "-q", "-p", str(pid), "-d", "1", "-o", str(profile)]
    cost = measure(command, env={"WICK_CACHE_DIR": str(cache)})
    start = datetime.strptime(read("info", profile)["start"][:23] + "Z", "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
    early, late = 0, 2000
    while late - early > 2:
        middle = (early + late) // 2
        selection = ["--until", f"{middle}ms", "--focus", r"Steady\.main", "--ignore", "truncated"]
        found = subprocess.run([str(WICK), "fold", str(profile), *selection], capture_output=True).stdout
        early, late = (early, middle) if found else (middle, late)
    return start + late / 1000 - started, cost.peak_mb


def attaching(folder: Path) -> None:
    heading("Attaching to a running JVM")
    with subprocess.Popen(java("Steady", 1_000_000, "wait"), stdout=subprocess.PIPE) as target:
        try:
            assert target.stdout
            target.stdout.readline()
            caches = [folder / f"cache-{run}" for run in range(3)]
            cold = [attach_once(target.pid, folder, cache) for cache in caches]
            warm = [attach_once(target.pid, folder, cache) for cache in caches]
        finally:
            target.kill()
    for name, results, limit in (("first whole stack", cold, 1), ("the same with cached tables", warm, 0.3)):
        seconds = [each[0] for each in results]
        report(name, spread(seconds, " s"), f"within {limit} s", statistics.median(seconds) <= limit)
    peak = max(each[1] for each in cold + warm)
    report("peak memory", f"{peak:.0f} MB", "under 150 MB", peak < 150)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in (sample_cost, agreement, attaching):
            part(Path(folder))
