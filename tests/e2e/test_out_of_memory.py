"""The flight recorder, when the kernel's OOM killer really ends a process."""

import signal

from support.places import in_cgroup, memory_cgroup
from support.recording import build, on_both_engines, require
from support.wick import events, fold, wick


@on_both_engines
def test_an_oom_kill_takes_a_snapshot(engine, tmp_path):
    require(engine)
    ring = tmp_path / "ring"
    with memory_cgroup(32 << 20) as group:
        # tail waits for the end of a line. The address-space limit ends it too, should the cgroup's not.
        hog = in_cgroup(group, "prlimit", f"--as={1 << 30}", "tail", "/dev/zero")
        script = ["sh", "-c", '"$0" 0.3 && exec "$@"', build("spin.c"), *hog]
        wick("agent", "--dir", ring, "--engine", engine, "--", *script, status=128 + signal.SIGKILL)
    (snapshot,) = ring.glob("snapshots/*.wick")
    (killed,) = [event for event in events(snapshot, "--type", "exit") if "signal" in event["fields"]]
    assert killed["fields"] == {"signal": signal.SIGKILL, "cause": "oom"}
    assert snapshot.name.endswith(f"-oom-tail-{killed['pid']}.wick")
    assert fold(snapshot).having("spin", "main", "work")
