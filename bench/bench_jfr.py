"""100 MB of JFR to folded stacks, beside async-profiler's converter."""

from __future__ import annotations

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.harness import DATA, WICK, heading, interleave, measure, report, spread
from bench.java import CONVERTER, async_profiler, java

SIZE = 100_000_000


def of_the_jdk(path: Path) -> list[str]:
    """Small allocation buffers make an event of nearly every few objects: millions of events on few stacks."""
    settings = "settings=profile,jdk.ObjectAllocationInNewTLAB#enabled=true,jdk.ObjectAllocationSample#enabled=false"
    return java(
        "-XX:TLABSize=8k", "-XX:-ResizeTLAB", f"-XX:StartFlightRecording=filename={path},{settings}", "Mixed", 3
    )


def of_async_profiler(path: Path) -> list[str]:
    """Deep stacks of Java, native and kernel frames make up most of it."""
    return java(async_profiler(f"event=cpu,interval=200000,file={path}"), "Mixed", 3)


def recording(name: str, command: Callable[[Path], list[str]]) -> Path:
    """A real recording, repeated: a JFR file is a run of independent chunks."""
    path = DATA / f"{name}.jfr"
    if not path.exists():
        with tempfile.TemporaryDirectory() as folder:
            piece = Path(folder) / "piece.jfr"
            measure(command(piece))
            path.write_bytes(piece.read_bytes() * (SIZE // piece.stat().st_size + 1))
    return path


def total_of(folded: str) -> int:
    return sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines())


def compare(title: str, path: Path, kind: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out.collapsed"
        ours = [str(WICK), "fold", str(path), "-e", kind, "--value", "samples"]
        theirs = ["java", "-jar", str(CONVERTER), *(["--alloc"] if kind == "alloc" else []), str(path), str(output)]
        costs = interleave({"wick": lambda: measure(ours, keep_stdout=True), "converter": lambda: measure(theirs)}, 3)
        totals = total_of(costs["wick"][0].stdout), total_of(output.read_text())
    heading(f"{title}: {path.stat().st_size / 1e6:.0f} MB, {totals[0]:,} {kind} samples")
    # The converter leaves out the few samples that have no stack.
    if not 0 <= totals[0] - totals[1] <= totals[0] / 10_000:
        raise RuntimeError(f"wick found {totals[0]} samples, and the converter {totals[1]}")
    for name, runs in costs.items():
        report(name, f"{spread([run.cpu for run in runs], ' s')}, {max(run.peak_mb for run in runs):.0f} MB")
    medians = {name: statistics.median(run.cpu for run in runs) for name, runs in costs.items()}
    ratio = medians["converter"] / medians["wick"]
    report("times faster, in CPU time", f"{ratio:.1f}", "at least 5", ratio >= 5)


def main() -> None:
    compare("From the JDK", recording("jdk", of_the_jdk), "alloc")
    compare("From async-profiler", recording("async-profiler", of_async_profiler), "cpu")
