"""Profiling never changes what the target does, whatever becomes of wick."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.recording import build, on_both_engines, record, recording, require, running
from support.wick import WICK, fold, wait_until

FAULTS = ("interrupted", "short", "corrupt", "lost_signals")


def counts(target):
    target.stdin.write("\n")
    target.stdin.flush()
    return json.loads(target.stdout.readline())


def thread_states(pid):
    return {task.read_text().rpartition(")")[2].split()[0] for task in Path(f"/proc/{pid}/task").glob("*/stat")}


def is_sampling(recorder):
    """Whether wick has a tracing thread, or a perf event, by now."""
    process = Path(f"/proc/{recorder.pid}")
    try:
        return any(name.read_text() == "wick-tracer\n" for name in process.glob("task/*/comm")) or any(
            "perf_event" in os.readlink(descriptor) for descriptor in process.glob("fd/*")
        )
    except OSError:
        return False


def become_a_job():
    os.setpgid(0, 0)
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)


@on_both_engines
@pytest.mark.parametrize("modes", ["waits signals", "pipe socket devices"])
def test_no_call_is_cut_short_and_no_signal_is_lost(engine, modes, tmp_path):
    profile = tmp_path / "out.wick"
    program = build("harmless/sensitive.c")
    with recording(engine, profile, "-F", 4999, "-e", "cpu,wall", "--", program, *modes.split()) as recorder:
        wait_until(
            lambda: profile.exists() and fold(profile, "--value", "samples", status=None).total > 1000, "samples"
        )
        seen = counts(recorder)
        recorder.communicate("")
        assert recorder.returncode == 0
    assert seen["rounds"] > 0 and [seen[fault] for fault in FAULTS] == [0, 0, 0, 0], seen
    stacks = fold(profile, "-e", "wall")
    assert stacks.percent("[truncated") < 2, stacks.having("[truncated")


@on_both_engines
def test_the_target_runs_on_whenever_wick_is_killed(engine, tmp_path):
    """A call that was being repaired at that very moment may come back short, but no data or signal goes astray."""
    moments = random.Random(2)
    with running(build("harmless/sensitive.c"), "waits", "pipe", "signals") as target:
        for attempt in range(100):
            with recording(engine, tmp_path / "out.wick", "-F", 4999, "-p", target.pid) as recorder:
                if attempt % 3:
                    wait_until(lambda: is_sampling(recorder), "sampling to start")
                time.sleep(moments.uniform(0, 0.02))
                assert recorder.poll() is None, recorder.stderr.read()
            assert not thread_states(target.pid) & {"T", "t", "Z"}
        before = counts(target)["rounds"]
        wait_until(lambda: counts(target)["rounds"] > before + 100, "the target to go on")
        seen = counts(target)
    assert seen["corrupt"] == seen["lost_signals"] == 0, seen


@on_both_engines
def test_job_control_is_unchanged(engine, tmp_path):
    with running(build("harmless/sensitive.c"), "waits", "signals") as target:
        with recording(engine, tmp_path / "out.wick", "-F", 4999, "-p", target.pid) as recorder:
            wait_until(lambda: is_sampling(recorder), "sampling to start")
            for _ in range(25):
                time.sleep(0.005)
                target.send_signal(signal.SIGSTOP)
                assert os.WSTOPSIG(os.waitpid(target.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
                wait_until(lambda: thread_states(target.pid) == {"T"}, "every thread to be stopped")
                os.kill(target.pid, signal.SIGCONT)
                assert os.WIFCONTINUED(os.waitpid(target.pid, os.WCONTINUED)[1])
            os.kill(target.pid, signal.SIGSTOP)
            os.waitpid(target.pid, os.WUNTRACED)
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait() == 0
        wait_until(lambda: thread_states(target.pid) == {"T"}, "it to stay stopped without wick")
        os.kill(target.pid, signal.SIGCONT)
        assert counts(target)["lost_signals"] == 0


def test_suspending_wick_leaves_the_target_running(tmp_path):
    """A group of its own, within this session, because an orphaned group cannot be suspended."""
    require("ptrace")
    with running(build("harmless/sensitive.c"), "waits", "signals") as target:
        command = [
            WICK,
            "record",
            "-q",
            "--engine",
            "ptrace",
            "-F",
            "4999",
            "-o",
            tmp_path / "out.wick",
            "-p",
            str(target.pid),
        ]
        recorder = subprocess.Popen(command, preexec_fn=become_a_job)
        try:
            wait_until(lambda: is_sampling(recorder), "sampling to start")
            held = 0
            for _ in range(25):
                time.sleep(0.005)
                os.kill(recorder.pid, signal.SIGTSTP)
                os.waitpid(recorder.pid, os.WUNTRACED)
                held += "t" in thread_states(target.pid)
                os.kill(recorder.pid, signal.SIGCONT)
        finally:
            recorder.kill()
            recorder.wait()
    assert held == 0


@on_both_engines
@pytest.mark.parametrize("life", ["exec-from-thread 150", "main-exits", "daemon"])
def test_awkward_lives_are_followed_to_their_end(engine, life, tmp_path):
    profile = tmp_path / "out.wick"
    record(engine, profile, "-F", 2999, "--", build("harmless/lives.c"), *life.split(), status=7)
    assert fold(profile).having("last_act").total == pytest.approx(0.3e9, rel=0.4), fold(profile)


@on_both_engines
def test_a_sleeper_is_walked_without_being_woken(engine, tmp_path):
    profile = tmp_path / "out.wick"
    program = build("harmless/lives.c", "-fno-omit-frame-pointer")
    result = record(engine, profile, "-e", "wall", "-F", 499, "--", program, "sleep", status=7)
    assert int(result.stdout) <= 2, "it slept once, and may have been caught running once"
    assert fold(profile).having("_start", "main", "sleep_below_alloca", "usleep").total > 0.5e9, fold(profile)
