"""Whether reading grows linearly: each format at one size and at ten times it, in width and in depth."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from bench.harness import WICK, heading, interleave, measure, report
from bench.inputs import generated

EXTENSIONS = ["folded", "wick", "pb.gz", "cpuprofile", "speedscope.json", "callgrind", "pstats"]
# Ten times the data no longer fits the processor's caches, which costs a little more than ten times.
MOST_GROWTH = 15


def growth(what: str, small: Path, large: Path) -> None:
    costs = interleave(
        {"small": lambda: measure([WICK, "top", small]), "large": lambda: measure([WICK, "top", large])}, 5
    )
    time = median(large.cpu / small.cpu for small, large in zip(costs["small"], costs["large"]))
    memory = costs["large"][0].peak_mb / costs["small"][0].peak_mb
    figure = f"{time:.1f} times the CPU, {memory:.1f} times the memory ({median(c.cpu for c in costs['large']):.2f} s)"
    report(what, figure, f"under {MOST_GROWTH}", max(time, memory) < MOST_GROWTH)


def in_every_format(sources: Sequence[Path], folder: Path) -> None:
    for extension in EXTENSIONS:
        small, large = folder / f"small.{extension}", folder / f"large.{extension}"
        for source, path in zip(sources, (small, large)):
            measure([WICK, "convert", source, "-o", path])
        growth(extension, small, large)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        heading("From 10,000 stacks to 100,000")
        in_every_format([generated("folded", 10_000), generated("folded", 100_000)], folder)
        growth("perf text (1,800 to 18,000)", generated("perf", 1_800), generated("perf", 18_000))
        heading("From one stack of 20,000 frames to one of 200,000")
        deep = [folder / "shallow", folder / "deep"]
        for path, depth in zip(deep, (20_000, 200_000)):
            path.write_text(";".join(f"f{n}" for n in range(depth)) + " 1\n")
        in_every_format(deep, folder)
