"""`top` of a large pprof file, beside `go tool pprof`, and at ten times the size."""

from __future__ import annotations

import gzip
import statistics
from pathlib import Path

from bench.harness import SHARED, WICK, Cost, heading, interleave, measure, report, spread
from bench.inputs import generated

STACKS = 200_000
SAMPLE_TAG, LOCATIONS_TAG = b"\x12", b"\x0a"


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def ten_times(source: Path) -> Path:
    """Repeats every stack under nine more roots, which takes seconds where make-profile would take minutes."""
    path = source.with_name(f"{source.name}-tenfold")
    if path.exists():
        return path
    data, at, samples = gzip.decompress(source.read_bytes()), 0, []
    while data[at] & 7 == 2:
        length, start = read_varint(data, at + 1)
        if data[at] == SAMPLE_TAG[0]:
            samples.append(data[start : start + length])
        at = start + length
    more = (sample + LOCATIONS_TAG + bytes([1, root]) for root in range(2, 11) for sample in samples)
    path.write_bytes(gzip.compress(data + b"".join(SAMPLE_TAG + varint(len(one)) + one for one in more), 1))
    return path


def show(name: str, costs: list[Cost]) -> float:
    report(name, f"{spread([cost.cpu for cost in costs], ' s')}, {max(cost.peak_mb for cost in costs):.0f} MB")
    return statistics.median(cost.cpu for cost in costs)


def main() -> None:
    if not (SHARED / "make-profile").exists():
        print("skipped: ../shared/make-profile is absent")
        return
    usual = generated("pprof", STACKS)
    large = ten_times(usual)
    measure(["go", "tool", "pprof", "-help"])  # Go builds the tool on first use
    heading(f"top of {STACKS:,} stacks in pprof, CPU time")
    costs = interleave(
        {
            "wick top": lambda: measure([WICK, "top", usual]),
            "go tool pprof -top": lambda: measure(["go", "tool", "pprof", "-top", "-symbolize=none", usual]),
            "wick top, ten times the stacks": lambda: measure([WICK, "top", large]),
        },
        runs=3,
    )
    ours, theirs, tenfold = (show(name, runs) for name, runs in costs.items())
    report("times faster", f"{theirs / ours:.0f}", "at least 10", theirs / ours >= 10)
    report("ten times the stacks takes", f"{tenfold / ours:.1f} times as long")
