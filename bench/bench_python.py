"""CPython: what a mixed sample costs beside py-spy's, and whether the two agree."""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from bench.harness import ROOT, TOOLS, WICK, Command, heading, interleave, measure, report, spread

PYTHON = TOOLS / "venv/bin/python"
PY_SPY = TOOLS / "venv/bin/py-spy"
SPLIT = ROOT / "tests/programs/python/split.py"
SECONDS = 1.0


def wick(folder: Path, engine: str, *flags: str) -> Command:
    return [WICK, "record", "--engine", engine, "-o", folder / "out.wick", *flags, "--"]


def py_spy(folder: Path, rate: int, *flags: str) -> Command:
    return [PY_SPY, "record", "-r", str(rate), "-f", "raw", "-o", folder / "spy.folded", *flags, "--"]


def run_to_end(command: Command) -> str:
    """py-spy fails now and then when its target exits, after it has written its profile."""
    return subprocess.run(command, capture_output=True, text=True).stdout


def own_report(prefix: Command, folder: Path) -> dict[str, float]:
    path = folder / "report.json"
    path.unlink(missing_ok=True)
    run_to_end([*prefix, PYTHON, ROOT / "bench/programs/interrupted.py", path, str(SECONDS)])
    figures: dict[str, float] = json.loads(path.read_text())
    return figures


def sample_cost(folder: Path) -> None:
    heading("A mixed Python sample, in µs (lost by the target + used by the profiler)")
    rivals: dict[str, tuple[int, Command]] = {
        "alone": (1, []),
        "py-spy --native": (99, py_spy(folder, 99, "--native")),
        "wick, bpf": (999, wick(folder, "bpf")),
        "wick, ptrace": (99, wick(folder, "ptrace")),
    }
    runs = interleave({name: partial(own_report, prefix, folder) for name, (_, prefix) in rivals.items()})
    background = statistics.median(run["target"] for run in runs.pop("alone"))
    costs = {}
    for name, results in runs.items():
        rate, is_stopped = rivals[name][0], name != "wick, bpf"
        target = [(run["target"] - background) * 1e6 / (rate * SECONDS) for run in results]
        own = [run["profiler"] * 1e6 / (rate * (run["elapsed"] if is_stopped else SECONDS)) for run in results]
        # A stopped target waits while its profiler works, so there only the profiler's time is counted.
        costs[name] = statistics.median(own if is_stopped else [a + b for a, b in zip(target, own)])
        report(name, spread(own) if is_stopped else f"{spread(target)} + {spread(own)}")
    ratio = costs["py-spy --native"] / costs["wick, bpf"]
    report("py-spy / wick, bpf", f"{ratio:.1f}", "20", ratio >= 20)
    report("py-spy / wick, ptrace", f"{costs['py-spy --native'] / costs['wick, ptrace']:.1f}")


def shares(folded: str, parts: list[str]) -> dict[str, float]:
    totals: Counter[str] = Counter()
    for line in folded.splitlines():
        stack, _, value = line.rpartition(" ")
        totals.update({part: int(value) for part in parts if f"{part.rpartition('.')[2]} (" in stack})
    return {part: 100 * totals[part] / sum(totals.values()) for part in parts}


def agreement(folder: Path) -> None:
    heading("Shares of a known split, in % (what the program measured itself in brackets)")
    rivals = {"py-spy": py_spy(folder, 99), **{e: wick(folder, e) for e in ("bpf", "ptrace")}}
    for name, prefix in rivals.items():
        output = run_to_end([*prefix, PYTHON, SPLIT, "3"])
        truth = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
        if name == "py-spy":
            folded = (folder / "spy.folded").read_text()
        else:
            folded = measure([WICK, "fold", folder / "out.wick"], keep_stdout=True).stdout
        found = shares(folded, list(truth))
        error = max(abs(found[part] - truth[part]) for part in truth)
        figure = ", ".join(f"{part} {found[part]:.1f} ({truth[part]:.1f})" for part in truth)
        report(name, figure, "within 5", error <= 5)


def main() -> None:
    if not PY_SPY.exists():
        raise SystemExit("this benchmark needs py-spy: run scripts/setup bench")
    with tempfile.TemporaryDirectory() as name:
        for benchmark in (sample_cost, agreement):
            benchmark(Path(name))
