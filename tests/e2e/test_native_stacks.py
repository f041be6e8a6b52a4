"""Native frames that are hard to unwind."""

import os
import signal

import pytest

from support.recording import ENGINES, build, record, recording, running
from support.wick import fold, wait_until


def program():
    return build("hard_stacks.c", "-Wl,-z,lazy")


@pytest.fixture(scope="module", params=ENGINES)
def stacks(request, tmp_path_factory):
    profile = tmp_path_factory.mktemp("hard") / "hard.wick"
    record(request.param, profile, "-F", 999, "--", program(), "all", env={**os.environ, "LD_BIND_NOT": "1"})
    return fold(profile)


def test_hardly_any_stack_is_truncated(stacks):
    assert stacks.percent("[truncated") < 2, stacks.having("[truncated")


@pytest.mark.parametrize(
    "frames",
    [("signalled", "handler", "work"), ("realigned", "work"), ("through_the_linker",)],
    ids=lambda frames: frames[0],
)
def test_the_walk_goes_through(stacks, frames):
    assert stacks.having(*frames[-2:]).percent("_start", "main", *frames) > 95


def test_the_walk_goes_through_lazy_binding(stacks):
    assert stacks.having("_start", "main", "through_the_linker", "_dl_")


def test_2400_frames_are_all_there(stacks):
    deep = stacks.having("descend", "work")
    whole = deep.where(lambda frames: frames.count("descend") == 2400 and "_start" in frames)
    assert whole.total > 0.95 * deep.total > 0


def test_threads_that_start_while_wick_attaches_are_sampled_once(tmp_path):
    profile = tmp_path / "threads.wick"
    with running(program(), "threads") as target:
        assert target.stdout.readline() == "ready\n"
        with recording("bpf", profile, "-p", target.pid) as recorder:
            wait_until(profile.exists, "the first chunk")
            print("work", file=target.stdin, flush=True)
            assert target.stdout.readline() == "done\n"
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
    assert 0.2 < fold(profile).having("measured").total / 1e9 < 0.5


def test_threads_shorter_than_the_period_get_their_share(tmp_path):
    profile = tmp_path / "brief.wick"
    record("bpf", profile, "-F", 199, "--", program(), "brief")
    assert 0.4 < fold(profile).having("briefly").total / 1e9 < 1.4
