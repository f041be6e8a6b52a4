"""perf text to folded, and folded to SVG, beside inferno: at a usual size and at ten times it."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from statistics import median

from bench.harness import DATA, RUNS, TOOLS, WICK, Command, heading, interleave, measure, report, spread
from bench.inputs import generated

INFERNO = TOOLS / "cargo" / "bin"
# Built without frame pointers, so that most stacks are two or three frames deep.
PACK_AND_SORT = "for i in 1 2 3; do tar cf - /usr/include | xz -1 | sha1sum; ls -lR /usr/share | sort | wc; done"
SHALLOW = ["sh", "-c", PACK_AND_SORT]
PARSE_THE_LIBRARY = """
import ast, pathlib
for path in 3 * sorted(pathlib.Path(ast.__file__).parent.glob("*.py")):
    ast.unparse(ast.parse(path.read_bytes()))
"""
DEEP = ["/usr/bin/python3", "-c", PARSE_THE_LIBRARY]


def repeated(source: Path, times: int) -> Path:
    path = source.with_name(f"{source.name}-times-{times}")
    if not path.exists():
        with path.with_suffix(".part").open("wb") as out:
            for _ in range(times):
                with source.open("rb") as piece:
                    shutil.copyfileobj(piece, out)
        path.with_suffix(".part").rename(path)
    return path


def recorded(name: str, call_graph: str, workload: list[str]) -> Path:
    path, data = DATA / name, DATA / f"{name}.data"
    if not path.exists():
        record = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "10000", "--call-graph", call_graph]
        subprocess.run([*record, "-o", str(data), "--", *workload], capture_output=True, check=True)
        script = ["perf", "script", "--no-inline", "-i", str(data)]
        path.write_bytes(subprocess.run(script, capture_output=True, check=True).stdout)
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
    shallow = recorded("perf-real", "fp", SHALLOW)
    compare("Real perf text with shallow stacks", shallow, fold, collapse, 10, 1, RUNS)
    compare("The same samples ten times", repeated(shallow, 10), fold, collapse, 10, 1, few)
    compare("Real perf text with deep stacks", recorded("perf-deep", "dwarf", DEEP), fold, collapse, 10, 1, RUNS)
    compare("20,000 stacks to SVG", generated("folded", 20_000), flame, draw, 5, 3, RUNS)
    compare("200,000 stacks to SVG", generated("folded", 200_000), flame, draw, 5, 3, RUNS)
