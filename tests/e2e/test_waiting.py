"""wall, offcpu, lock and io, on a program that measures its own waits."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from support.recording import ENGINES, build, record, recording, running
from support.wick import fold, wait_until, wick_json

ALL_KINDS = "wall,offcpu,lock,io"
# The BPF engine uses a later kernel's tracepoint where there is one.
KERNELS = {"this kernel": os.environ, "Linux 6.1": {**os.environ, "WICK_BPF_KERNEL": "6.1"}}


def run(engine, folder, kinds, mode, **options):
    profile = folder / "waiting.wick"
    result = record(engine, profile, "-e", kinds, "--", build("waiting.c"), mode, **options)
    return profile, json.loads(result.stdout)


def seconds(stacks, *frames):
    return stacks.having(*frames).total / 1e9


@pytest.fixture(scope="module", params=ENGINES)
def known(request, tmp_path_factory):
    profile, truth = run(request.param, tmp_path_factory.mktemp("known"), ALL_KINDS, "known")
    # The ptrace engine's figures are estimates, which are off by a look or two at either end of a wait.
    slack = 0.01 if request.param == "bpf" else 0.1
    return profile, {name: pytest.approx(value, rel=0.1, abs=slack) for name, value in truth.items()}


@pytest.mark.parametrize("kind", ["wall", "offcpu"])
def test_each_wait_lands_on_its_own_frame(known, kind):
    profile, truth = known
    stacks = fold(profile, "-e", kind)
    assert {name: seconds(stacks, "_start", "main", name) for name in truth} == truth


def test_offcpu_gives_the_reason(known):
    stacks = fold(known[0], "-e", "offcpu").where(lambda frames: frames[-1] != "[run queue]")
    reasons = {"take_a_nap": "[sleep]", "want_the_mutex": "[lock]", "read_the_pipe": "[I/O]"}
    for name, reason in {**reasons, "await_the_condition": "[condition]"}.items():
        assert stacks.having(name).percent(name, reason) > 95


def test_a_mutex_is_contention_and_a_condition_is_not(known):
    profile, truth = known
    stacks = fold(profile, "-e", "lock")
    assert seconds(stacks, "main", "want_the_mutex") == truth["want_the_mutex"]
    assert stacks.percent("want_the_mutex") > 95
    assert not stacks.having("await_the_condition")


def test_io_has_the_pipe_and_no_other_wait(known):
    profile, truth = known
    stacks = fold(profile, "-e", "io")
    assert seconds(stacks, "main", "read_the_pipe") == truth["read_the_pipe"]
    assert not any(stacks.having(name) for name in truth if name != "read_the_pipe")


def test_io_counts_the_bytes_of_small_and_large_calls(tmp_path):
    profile, truth = run("bpf", tmp_path, "io", "transfer")
    stacks = fold(profile, "-e", "io", "--value", "bytes")
    assert stacks.having("main", "read_large").total == truth["read_large"]
    # A few hundred of a million calls are kept, which gives a standard error of up to 10%.
    assert stacks.having("main", "write_small").total == pytest.approx(truth["write_small"], rel=0.45)
    assert wick_json("info", profile)["kinds"]["io"]["samples"] < 100_000


def test_waiting_for_a_cpu_is_told_apart(tmp_path):
    profile, truth = run("bpf", tmp_path, "offcpu,wall", "crowded")
    competing = fold(profile, "-e", "offcpu").having("main", "compete")
    assert competing.percent("[run queue]") > 99
    # What a hypervisor takes from a running thread is in the program's figure, and is no wait.
    assert 0.15 < competing.total / 1e9 < truth["compete"] * 1.1
    assert seconds(fold(profile, "-e", "wall"), "main", "compete") > competing.total / 1e9 + 0.15


@pytest.mark.parametrize("kernel", KERNELS)
def test_frequent_switches_are_sampled_and_rare_long_waits_stay_exact(tmp_path, kernel):
    profile, truth = run("bpf", tmp_path, "offcpu", "switches", env=KERNELS[kernel])
    stacks = fold(profile, "-e", "offcpu")
    # Without the later tracepoint, long waits are found by looking, which a starved recorder may do too late.
    is_recent = kernel == "this kernel" and tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 16)
    low, high = (0.7, 1.3) if is_recent else (0.35, 4)
    assert low < seconds(stacks, "main", "ask_often") / truth["ask_often"] < high
    if is_recent:
        assert seconds(stacks, "main", "rest_rarely") == pytest.approx(truth["rest_rarely"], rel=0.1)
    else:
        assert seconds(stacks, "main", "rest_rarely") > 0.5 * truth["rest_rarely"]


def switch_counts(pid):
    """Of each thread, once all of them are asleep."""
    statuses = [path.read_text() for path in sorted(Path(f"/proc/{pid}/task").glob("*/status"))]
    if len(statuses) < 2 or not all("State:\tS" in status for status in statuses):
        return None
    return [line for status in statuses for line in status.splitlines() if "ctxt_switches" in line]


def test_threads_that_were_stuck_before_the_recording_are_seen_and_not_woken(tmp_path):
    profile = tmp_path / "stuck.wick"
    with running(build("waiting.c"), "stuck") as target:
        assert target.stdout.readline() == "ready\n"
        before = wait_until(lambda: switch_counts(target.pid), "both threads to block")
        with recording("bpf", profile, "-e", ALL_KINDS, "-p", target.pid) as recorder:
            wait_until(profile.exists, "the first chunk")
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
        assert switch_counts(target.pid) == before
    duration = wick_json("info", profile)["duration_s"]
    for kind, frames in [
        ("wall", ("main", "read_the_input")),
        ("offcpu", ("queue_up", "want_the_mutex", "[lock]")),
        ("lock", ("queue_up", "want_the_mutex")),
        ("io", ("main", "read_the_input")),
    ]:
        assert 0.5 * duration < seconds(fold(profile, "-e", kind), *frames) < 1.05 * duration, kind
