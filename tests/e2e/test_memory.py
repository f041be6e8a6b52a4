"""`alloc` and `heap` of C and C++ programs whose amounts are known."""

import os
import signal

import pytest

from support.recording import build, needs_root, on_both_engines, record, recording, running
from support.wick import fold, wait_until

MEGABYTE = 1_000_000


def weights(output, kind):
    return fold(output, "-e", kind, "--value", "weight")


def megabytes(stacks, function):
    return stacks.where(lambda frames: frames[-1] == function).total / MEGABYTE


@on_both_engines
def test_known_amounts_land_on_their_own_functions(engine, tmp_path):
    output = tmp_path / "a.wick"
    # At this period, 10% of the small pieces is six standard errors.
    record(engine, output, "-e", "cpu,alloc,heap", "--alloc-period", "256K", "--", build("allocate.c"))
    allocated, live = weights(output, "alloc").having("_start", "main"), weights(output, "heap")
    for function, amount in {"large_pieces": 3000, "small_pieces": 1000, "never_freed": 200}.items():
        assert megabytes(allocated, function) == pytest.approx(amount, rel=0.1), allocated
    assert megabytes(live, "never_freed") == pytest.approx(200, rel=0.1)
    assert live.percent("_start", "main", "never_freed") > 99, live


@on_both_engines
@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_every_way_and_place_of_allocating_counts_once(engine, compiler, tmp_path):
    output = tmp_path / "a.wick"
    record(engine, output, "-e", "alloc,heap", "--", build("allocate.c", compiler=compiler), "exec")
    allocated, live = weights(output, "alloc"), weights(output, "heap")
    assert not allocated.having("[truncated"), allocated
    assert megabytes(allocated, "by_other_calls") == pytest.approx(40, abs=1.1)
    assert megabytes(allocated, "never_freed") == 200
    # The child's free of its parent's block must not count for the parent, and exec leaves nothing behind.
    for function in ["in_thread", "at_depth", "in_parent", "in_child"] + ["in_coroutine"] * (compiler == "gcc"):
        assert megabytes(live, function) == 10, (function, live)
    assert not live.having("never_freed") and not live.having("by_other_calls")
    assert live.having("at_depth").where(lambda frames: frames.count("at_depth") == 601 and "main" in frames)


def test_new_belongs_to_the_function_that_calls_it(tmp_path):
    record("ptrace", tmp_path / "a.wick", "-e", "heap", "--", build("native/slots.cpp", "-g", compiler="g++"))
    assert megabytes(weights(tmp_path / "a.wick", "heap"), "shop::stock") == 50


def test_when_wick_falls_behind_fewer_samples_stand_for_more(tmp_path):
    output, flags = tmp_path / "a.wick", ["-e", "alloc", "--alloc-period", "16K"]
    with recording("bpf", output, *flags, "--", build("allocate.c"), "wait") as process:
        process.stdout.readline()
        wait_until(output.exists, "the recording to start")
        process.send_signal(signal.SIGSTOP)
        process.stdin.write("\n")
        process.stdin.flush()
        assert process.stdout.readline() == "done\n"
        process.send_signal(signal.SIGCONT)
        process.communicate(timeout=60)
    assert fold(output, "--value", "samples").having("small_pieces").total < 20000
    assert megabytes(weights(output, "alloc"), "small_pieces") == pytest.approx(1000, rel=0.3)


@on_both_engines
def test_the_program_runs_to_its_end_when_wick_is_killed(engine, tmp_path):
    command = ["-e", "alloc,heap", "--alloc-period", "16K", "--", build("allocate.c"), "wait"]
    with recording(engine, tmp_path / "a.wick", *command, env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        process.stdout.readline()
        process.kill()
        process.wait()
        process.stdin.write("\n")
        process.stdin.flush()
        assert process.stdout.read() == "done\n"


def test_nothing_enters_a_program_unless_memory_is_asked_for(tmp_path):
    for kinds, is_loaded in [("cpu,wall", False), ("heap", True)]:
        result = record("ptrace", tmp_path / "a.wick", "-e", kinds, "--", "cat", "/proc/self/maps")
        assert ("libwick" in result.stdout) == is_loaded


def test_attaching_says_how_to_launch_instead(tmp_path):
    with running(build("allocate.c"), "wait") as process:
        process.stdout.readline()
        result = record("ptrace", tmp_path / "a.wick", "-e", "alloc", "-d", "0.2s", "-p", process.pid, status=None)
    assert "wick record -e alloc,heap -- COMMAND" in result.stderr


def test_too_few_samples_of_memory_get_a_remedy_that_applies(tmp_path):
    result = record("ptrace", tmp_path / "a.wick", "-e", "alloc", "--", "true")
    assert "lower --alloc-period" in result.stderr
    assert "raise -F" not in result.stderr


def test_a_static_program_is_explained(tmp_path):
    result = record("ptrace", tmp_path / "a.wick", "-e", "alloc", "--", build("allocate.c", "-static"))
    assert "it is static" in result.stderr


@needs_root
def test_a_command_that_runs_as_another_user_is_sampled(tmp_path):
    command = ["--user", "nobody", "--", "perl", "-e", "$size = 50_000_000; $text = 'x' x $size"]
    record("ptrace", tmp_path / "a.wick", "-e", "alloc", *command, cwd="/")
    stacks = weights(tmp_path / "a.wick", "alloc")
    assert stacks.having("main", "Perl_pp_repeat").total >= 50 * MEGABYTE
