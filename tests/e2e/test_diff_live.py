"""`wick diff` on real recordings."""

from support.recording import build, record
from support.wick import wick


def test_quiet_on_two_runs_of_one_program(tmp_path):
    runs = [tmp_path / "first.wick", tmp_path / "second.wick"]
    for run in runs:
        record("ptrace", run, "--", build("split.c"))
    wick("diff", *runs, "--fail-above", "5")
