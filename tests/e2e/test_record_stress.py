"""Programs that are hard on a recorder. Each must finish undisturbed and be recorded rightly."""

import os

import pytest

from support.recording import build, on_both_engines, record
from support.wick import fold, wick_json


@pytest.fixture
def stress(engine, tmp_path):
    def run(*arguments):
        output = tmp_path / "out.wick"
        capped = ["prlimit", "--data=1000000000", build("stress.c"), *arguments]
        result = record(engine, output, "-F", 999, "--", *capped)
        assert result.stdout.endswith("finished\n") and "warning" not in result.stderr
        return output

    return run


@on_both_engines
def test_two_thousand_threads(engine, stress):
    output = stress("threads", 2000)
    workers = fold(output, "--focus", "thread_work", "--value", "samples")
    assert workers.total > (300 if engine == "bpf" else 0)
    assert workers.percent("[truncated") < 1
    assert fold(output).percent("[truncated") < 5


@on_both_engines
def test_a_storm_of_forks_and_execs(engine, stress):
    output = stress("storm", 400, build("spin.c"))
    stacks = fold(output, "--value", "samples")
    assert not stacks.where(lambda frames: frames[0] == "spin" and "child_work" in frames)
    assert not stacks.where(lambda frames: frames[0] == "stress" and "work" in frames)
    if engine == "bpf":
        assert stacks.having("stress", "_start", "main", "child_work").total > 100
        assert stacks.having("spin", "_start", "main", "work").total > 100
        assert stacks.percent("[truncated") < 5
        counts = wick_json("info", output)["events"]
        assert (counts["exec"], counts["exit"]) == (202, 401)


@on_both_engines
def test_libraries_that_take_turns_at_one_address(engine, stress):
    first, second = (
        build("stress_plugin.c", "-shared", "-fPIC", f"-DWORK={name}_work", name=f"lib{name}.so")
        for name in ("first", "second")
    )
    stacks = fold(stress("dlopen", 100, first, second), "--value", "samples")
    right = stacks.having("call_first", "first_work").total + stacks.having("call_second", "second_work").total
    wrong = stacks.having("call_first", "second_work").total + stacks.having("call_second", "first_work").total
    assert wrong == 0
    assert right > 0.7 * stacks.total


@pytest.mark.parametrize("kinds", ["cpu", "cpu,offcpu"])
def test_frequent_switches_move_the_timers_to_the_cpus_and_nothing_is_missed(kinds, tmp_path):
    library = build("stress_plugin.c", "-shared", "-fPIC", "-DWORK=first_work", name="libfirst.so")
    output, debugging = tmp_path / "out.wick", os.environ | {"WICK_DEBUG_BPF": "1"}
    chatter = [build("stress.c"), "chatter", 20_000, library]
    assert (
        "timers move to the CPUs" in record("bpf", output, "-F", 199, "-e", kinds, "--", *chatter, env=debugging).stderr
    )
    stacks = fold(output, "-e", "cpu")
    assert {frames[0] for frames in stacks} == {"stress"}
    assert stacks.having("_start", "main", "call_first", "first_work").total == pytest.approx(0.4e9, rel=0.4)
    assert "timers move to the CPUs" not in record("bpf", output, "--", build("spin.c"), 0.6, env=debugging).stderr
