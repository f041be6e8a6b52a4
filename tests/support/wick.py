"""Runs the wick under test and parses what it prints."""

import json
import os
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
WICK = Path(os.environ.get("WICK", ROOT / "build" / "wick"))


def shared(*parts):
    """A path in the folder of sample profiles beside the checkout; skips the test where that is absent."""
    path = ROOT.parent.joinpath("shared", *parts)
    if not path.exists():
        pytest.skip(f"../shared/{'/'.join(parts)} is absent")
    return path


def wick(*arguments, status=0, stdin=None, timeout=120, **options):
    """Runs wick and checks its exit status (None accepts any). `stdin` is text or bytes; the outputs are text."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    result = subprocess.run(
        [WICK, *map(str, arguments)], input=data or b"", capture_output=True, timeout=timeout, **options
    )
    result.stdout, result.stderr = result.stdout.decode(errors="replace"), result.stderr.decode(errors="replace")
    assert status is None or result.returncode == status, f"wick exited with {result.returncode}:\n{result.stderr}"
    return result


def wick_json(*arguments, **options):
    return json.loads(wick(*arguments, "--json", **options).stdout)


def events(*arguments):
    return [json.loads(line) for line in wick("events", *arguments, "--json").stdout.splitlines()]


def timestamp_ns(text):
    """One of wick's RFC 3339 times, in ns since 1970."""
    whole, _, fraction = text.removesuffix("Z").partition(".")
    return int(datetime.fromisoformat(whole + "+00:00").timestamp()) * 10**9 + int(fraction.ljust(9, "0"))


def has_in_order(frames, wanted):
    """Whether each of `wanted` is part of a frame's name, root first, with any frames between."""
    rest = iter(frames)
    return all(any(part in frame for frame in rest) for part in wanted)


class Stacks(dict):
    """Folded stacks: a tuple of frames, root first, to its value."""

    @classmethod
    def parse(cls, text):
        stacks = cls()
        for line in filter(None, text.split("\n")):
            stack, value = line.rsplit(" ", 1)
            key = tuple(stack.split(";"))
            stacks[key] = stacks.get(key, 0) + (float(value) if "." in value else int(value))
        return stacks

    @property
    def total(self):
        return sum(self.values())

    def where(self, test):
        return Stacks({frames: value for frames, value in self.items() if test(frames)})

    def having(self, *wanted):
        return self.where(lambda frames: has_in_order(frames, wanted))

    def ending_in(self, leaf):
        return self.where(lambda frames: leaf in frames[-1])

    def percent(self, *wanted):
        """The share of the total in stacks that have these frames in this order."""
        assert self.total > 0, "the profile has no samples"
        return 100 * self.having(*wanted).total / self.total

    def __repr__(self):
        widest = sorted(self.items(), key=lambda item: -item[1])[:15]
        return "\n".join(f"{value} {';'.join(frames)[-600:]}" for frames, value in widest)


def fold(*arguments, **options):
    return Stacks.parse(wick("fold", *arguments, **options).stdout)


def wait_until(condition, what, timeout=60):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value
