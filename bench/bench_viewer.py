"""The page's size and speed on a million stack nodes and on an hour of samples, beside async-profiler's page."""

from __future__ import annotations

import json
import statistics
from pathlib import Path

from bench.harness import DATA, ROOT, RUNS, SHARED, WICK, heading, measure, report
from bench.inputs import generated
from bench.java import CONVERTER

# For each repetition, the milliseconds on the clock and those of the page's thread on a CPU.
Times = list[list[float]]


def time_page(page: Path, runs: int, *mode: str) -> dict[str, Times]:
    timing = measure([ROOT / "web" / "run", "test/bench.ts", page, str(runs), *mode], keep_stdout=True)
    times: dict[str, Times] = json.loads(timing.stdout)
    return times


def report_times(what: str, times: Times, goal_ms: float | None = None) -> None:
    wall, cpu = zip(*times)
    figure = f"{statistics.median(wall):.0f} ms ({min(wall):.0f} to {max(wall):.0f})"
    figure += f"; CPU {statistics.median(cpu):.0f} ms"
    if goal_ms:
        report(what, figure, f"{goal_ms:.0f} ms", statistics.median(wall) <= goal_ms)
    else:
        report(what, figure)


def write_page(source: Path) -> tuple[Path, float]:
    page = DATA / "viewer-page.html"
    report("written in", f"{measure([WICK, 'flame', source, '-o', page]).cpu:.2f} s of CPU")
    return page, page.stat().st_size / 1e6


def million_nodes() -> None:
    heading("200,000 stacks, a million nodes (Chromium without a GPU, 1 GB heap)")
    source = generated("folded", 200_000)
    page, size = write_page(source)
    report("page", f"{size:.1f} MB", "7 MB", size <= 7)
    times = time_page(page, RUNS)
    report_times("from opening to drawn", times["draw"], 2000)
    report_times("zoom, in or out", times["zoom"], 50)
    report_times("first reversed graph", times["reverse"])
    peer_page = DATA / "viewer-peer.html"
    if not peer_page.exists():
        measure(["java", "-Xmx3g", "-jar", CONVERTER, "-o", "html", source, peer_page])
    report("async-profiler's page", f"{peer_page.stat().st_size / 1e6:.1f} MB")
    report_times("async-profiler's, from opening to drawn", time_page(peer_page, min(RUNS, 3), "peer")["draw"])


def an_hour() -> None:
    heading("An hour at 1,000 Hz: 3.6 million samples on 20,000 stacks")
    page, size = write_page(generated("cpuprofile", 20_000, 180))
    report("page", f"{size:.1f} MB")
    times = time_page(page, RUNS)
    report_times("from opening to drawn", times["draw"], 2000)
    report_times("zoom, in or out", times["zoom"], 50)
    report_times("another time range", times["range"], 50)
    report_times("first flame chart", times["chart"])
    report_times("zoom or pan in the flame chart", times["chart zoom"], 50)


def main() -> None:
    if not (SHARED / "make-profile").exists():
        print("skipped: ../shared/make-profile is absent")
        return
    million_nodes()
    an_hour()
