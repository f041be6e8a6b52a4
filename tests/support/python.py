"""Checks that hold for every CPython, shared by the tests of the system's Python and of the version matrix."""

import json
import re

import pytest

from support.recording import PROGRAMS, record
from support.wick import events, fold, has_in_order, timestamp_ns

SCRIPTS = PROGRAMS / "python"
SYSTEM_PYTHON = "/usr/bin/python3"
PARTS = ("Ledger.tally", "order", "squeeze", "descend")


def is_python(frame):
    return re.search(r"\.py(:\d+)?\)$", frame) is not None


def is_whole(frames):
    return not any(frame.startswith("[truncated") for frame in frames)


def is_misshapen(frames):
    """For a stack of split.py that is inside one of its parts."""
    python = [frame.removesuffix(" (split.py)") for frame in frames if is_python(frame)]
    if frames[1] != "_start" or python[:3] != ["<module>", "main", "main.<locals>.<lambda>"]:
        return True
    if "by_weight" in python:
        has_c_between = frames.index("by_weight (split.py)") > frames.index("order (split.py)") + 1
        return python[-2:] != ["order", "by_weight"] or not has_c_between
    if "descend.<locals>.bottom" in python:
        return python.count("descend") != 201
    return "_PyEval_EvalFrameDefault" in frames[: frames.index("main.<locals>.<lambda> (split.py)")]


def check_split(profile, truth):
    """The profile of split.py: shares, whole stacks, the order of Python and C frames, and lines."""
    everything = fold(profile, "--value", "samples")
    assert everything.where(is_whole).total >= 0.99 * everything.total, everything.where(lambda f: not is_whole(f))
    stacks = fold(profile).having("<module> (split.py)", "main (split.py)", "main.<locals>.<lambda> (split.py)")
    for part in PARTS:
        assert stacks.percent(f"{part} (split.py)") == pytest.approx(truth[part], abs=5), stacks

    parts = everything.having("<lambda> (split.py)")
    assert parts.where(is_misshapen).total <= 0.01 * parts.total, parts.where(is_misshapen)
    assert stacks.having("order (split.py)").percent("by_weight (split.py)") > 10
    assert stacks.having("squeeze (split.py)").percent("deflate") > 50
    assert stacks.having("descend (split.py)").percent("descend.<locals>.bottom (split.py)") > 50

    source = (SCRIPTS / "split.py").read_text().splitlines()
    hot = next(number for number, line in enumerate(source, 1) if "the hot lines" in line)
    tally = fold(profile, "--lines").having("Ledger.tally (split.py")
    on_hot_lines = sum(tally.percent(f"Ledger.tally (split.py:{line})") for line in (hot, hot + 1))
    assert on_hot_lines > 85 and tally.percent(f"split.py:{hot + 1})") > 40, tally


def record_split(engine, python, folder):
    result = record(engine, folder / "split.wick", "-F", 997, "--", python, SCRIPTS / "split.py", 0.8)
    check_split(folder / "split.wick", json.loads(result.stdout))


def check_concurrency(engine, python, folder):
    profile = folder / "concurrency.wick"
    record(engine, profile, "-F", 997, "--", python, SCRIPTS / "concurrency.py")
    stacks = fold(profile, "--group-by", "thread").having("burn (concurrency.py)")
    for wanted in (
        ("MainThread", "main (", "consume (", "produce ("),
        ("MainThread", "main (", "construct (", "Größe.__init__ (concurrency.py)"),
        ("MainThread", "main (", "BaseEventLoop.run_until_complete (base_events.py)", "handle (", "fetch ("),
        ("pricing worker number one", "Thread.run (threading.py)", "in_thread ("),
        ("λ-worker", "Thread.run (threading.py)", "in_thread ("),
        ("main (", "BaseProcess._bootstrap (process.py)", "in_child ("),
    ):
        assert stacks.having(*wanted), f"{wanted} is not in\n{stacks}"
    assert not any(has_in_order(frames, ["__init__", "__init__"]) for frames in stacks.having("construct ("))


def check_memory(engine, python, folder, scale):
    """The period gives the smallest amount about 3,000 samples, so 10% is over five standard errors."""
    profile = folder / "memory.wick"
    options = ("-e", "alloc,heap", "--alloc-period", int(65536 * scale))
    truth = json.loads(record(engine, profile, *options, "--", python, SCRIPTS / "memory.py", scale).stdout)
    allocated, live = fold(profile, "-e", "alloc"), fold(profile, "-e", "heap")
    for name in ("large_pieces", "small_pieces", "leak"):
        stacks = allocated.having("_start", "<module> (memory.py)", f"{name} (memory.py)")
        assert stacks.total == pytest.approx(truth[name], rel=0.1), allocated
    assert live.having("leak (memory.py)").total == pytest.approx(truth["leak"], rel=0.1), live
    assert live.having("_pieces (memory.py)").total < 0.01 * truth["leak"], live


def check_collections(engine, python, folder, rounds=40):
    """Compares `gc` events with what gc.callbacks saw, and returns them."""
    profile = folder / "gc.wick"
    truth = json.loads(record(engine, profile, "--", python, SCRIPTS / "collect.py", rounds).stdout)
    slack = 100_000_000
    seen = [
        event
        for event in events(profile, "--type", "gc")
        if truth["began"] - slack < timestamp_ns(event["time"]) < truth["ended"] - slack
    ]
    assert len(seen) == pytest.approx(len(truth["pauses"]), rel=0.1, abs=1), seen
    assert [event["fields"]["generation"] for event in seen[:3]] == [2, 2, 2], seen
    # Either clock can be held up by the scheduler, but hardly in all three of the long pauses.
    ratios = [event["duration_ns"] / pause for event, (_, pause) in zip(seen, truth["pauses"][:3])]
    assert any(0.5 < ratio < 2 for ratio in ratios), ratios
    return seen
