"""perf text to folded, and folded to SVG, beside inferno: at a usual size and at ten times it."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from statistics import median

from bench.harness import DATA, RUNS, TOOLS, WICK, Command, heading, interleave, measure, report, spread
from bench.inputs import generated

INFERNO = TOOLS / "cargo" / "bin"
WORKLOAD = "for i in 1 2 3; do tar cf - /usr/include | xz -1 | sha1sum; ls -lR /usr/share | sort | wc; done"


def repeated(source: Path, times: int) -> Path:
    path = source.with_name(f"{source.name}-times-{times}")
    if not path.exists():
        with path.with_suffix(".part").open("wb") as out:
            for _ in range(times):
                with source.open("rb") as piece:
                    shutil.copyfileobj(piece, out)
        path.with_suffix(".part").rename(path)
    return path


def real_perf_text() -> Path:
    path, data = DATA / "perf-real", DATA / "perf-real.data"
    if not path.exists():
        record = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "10000", "-g", "-o", str(data)]
        subprocess.run([*record, "--", "sh", "-c", WORKLOAD], capture_output=True, check=True)
        path.write_bytes(subprocess.run(["perf", "script", "-i", data], capture_output=True, check=True).stdout)
        data.unlink()
    return path


def compare(what: str, path: Path, ours: Command, peer: Command, goal: int, memory_goal: int, runs: int) -> None:
    heading(f"{what}: {path.stat().st_size / 1e6:.0f} MB")
    measure(["wc", "-l", path])
    costs = interleave({"wick": lambda: measure([*ours, path]), "inferno": lambda: measure([*peer, path])}, runs)
    for name, each in costs.items():
        report(name, f"{spread([cost.cpu for cost in each], ' s of CPU')}, {max(c.peak_mb for c in each):.1f} MB")
    speed = median(theirs.cpu / own.cpu for own, theirs in zip(costs["wick"], costs["inferno"]))
    memory = costs["inferno"][0].peak_mb / costs["wick"][0].peak_mb
    report("times faster", f"{speed:.1f}", f"{goal}", speed >= goal)
    report("times less memory", f"{memory:.1f}", f"{memory_goal}", memory >= memory_goal)


def main() -> None:
    fold: Command = [WICK, "fold"]
    flame: Command = [WICK, "flame"]
    collapse: Command = [INFERNO / "inferno-collapse-perf", "-q", "-n", "1"]
    draw: Command = [INFERNO / "inferno-flamegraph"]
    few = min(RUNS, 3)
    compare("Generated perf text, a tenth", generated("perf", 1_800), fold, collapse, 10, 1, RUNS)
    compare("Generated perf text", generated("perf", 18_000), fold, collapse, 10, 1, RUNS)
    compare("The same samples ten times", repeated(generated("perf", 18_000), 10), fold, collapse, 10, 1, few)
    compare("Real perf text", real_perf_text(), fold, collapse, 10, 1, RUNS)
    compare("The same samples ten times", repeated(real_perf_text(), 10), fold, collapse, 10, 1, few)
    compare("20,000 stacks to SVG", generated("folded", 20_000), flame, draw, 5, 3, RUNS)
    compare("200,000 stacks to SVG", generated("folded", 200_000), flame, draw, 5, 3, RUNS)
