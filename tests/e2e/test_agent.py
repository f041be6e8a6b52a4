"""The flight recorder on real processes. tests/unit/test_ring.c puts the ring itself through many more moments."""

import contextlib
import os
import shutil
import signal
import stat
import statistics
import subprocess
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest

from support.places import (
    AS_NOBODY,
    OWN_PID_NAMESPACE,
    fill,
    in_cgroup,
    new_cgroup,
    public_folder,
    require_namespaces,
    small_disk,
)
from support.recording import build, on_both_engines, require, running
from support.wick import ROOT, WICK, events, fold, timestamp_ns, wait_until, wick, wick_json


@pytest.fixture
def ring(tmp_path):
    return tmp_path / "ring"


@pytest.fixture
def busy(spin):
    with running(spin, 100) as target:
        target.stdout.readline()
        yield target


@contextlib.contextmanager
def agent(ring, *arguments, **options):
    with running(WICK, "agent", "--dir", ring, *arguments, **options) as process:
        wait_for_line(process, "recording into")
        yield process


def wait_for_line(process, words):
    return next(line for line in process.stderr if words in line)


def stop(process):
    process.terminate()
    assert process.wait(60) == 0


def samples(source, *selection):
    return fold(source, "--value", "samples", *selection).total


def span(ring):
    """The first and last time in the ring, in seconds since 1970."""
    info = wick_json("info", ring)
    if not info.get("start"):
        return 0, 0
    start = timestamp_ns(info["start"]) / 1e9
    return start, start + info["duration_s"]


def now():
    return datetime.now(timezone.utc).isoformat()


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def snapshots(ring):
    return sorted(ring.glob("snapshots/*.wick"))


@on_both_engines
def test_the_ring_is_read_while_the_agent_finds_new_processes(engine, ring, spin, tmp_path):
    require(engine)
    with new_cgroup() as group, agent(ring, "--engine", engine, "--cgroup", group, "--max-overhead", 0) as process:
        assert "another agent" in wick("agent", "--dir", ring, "--cgroup", group, status=1).stderr
        with running(*in_cgroup(group / "shop.service", spin, 100)):
            wait_until(lambda: samples(ring) > 20, "samples of the new process")
            wick("dump", ring, "--last", "10m", "-o", tmp_path / "dump.wick")
            wick("flame", ring, "--last", "10m", "-o", tmp_path / "page.html")
            stopped_at = time.time()
            stop(process)
    assert span(ring)[1] >= stopped_at - 0.01
    assert 20 < samples(tmp_path / "dump.wick") <= samples(ring)
    assert fold(ring, "--label", "service=shop", f"--label=host={os.uname().nodename}").percent("main", "work") > 80
    assert stat.S_IMODE(ring.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in ring.iterdir()} == {0o600}
    assert events(ring, "--type", "overhead")[-1]["fields"]["cost_ns"] > 0


def test_both_limits_hold_while_a_reader_races_the_clean_up(ring, busy):
    def size():
        with contextlib.suppress(FileNotFoundError):
            return sum(path.stat().st_size for path in list(ring.iterdir()))
        return 0

    with agent(ring, "-p", busy.pid, "--max-age", "1s", "--max-size", "8K", "-F", 499) as process:
        first = wait_until(lambda: span(ring)[0], "the first chunk")
        lengths = [span(ring)[1] - first]
        while (times := span(ring))[0] < first + 1.5:
            lengths.append(times[1] - times[0])
            assert min(size(), size()) <= 8192  # one pass can count a file that went and another that then grew
            assert str(ring) + "/" not in wick("fold", ring, status=None).stderr
        stop(process)
    assert statistics.median_low(lengths) < 1.5


def test_after_sigkill_the_next_agent_resumes(ring, busy):
    with agent(ring, "-p", busy.pid) as process:
        seen = wait_until(lambda: samples(ring), "the first chunk")
        process.kill()
    (torn,) = ring.glob("*.live.wick")
    torn.write_bytes(torn.read_bytes() + torn.read_bytes()[:100])
    kept = samples(ring)
    assert kept >= seen and not wick("fold", ring).stderr
    resumed_at = now()
    wick("agent", "--dir", ring, "-p", busy.pid, "-d", "0.5s")
    assert samples(ring, "--until", resumed_at) == kept < samples(ring)
    assert not list(ring.glob("*.live.wick"))


def test_the_first_release_s_ring_opens_whole_and_is_carried_on(ring, spin):
    """It has a sealed segment, and the open one of an agent that was killed."""
    stores = ROOT / "tests" / "fixtures" / "stores"
    shutil.copytree(stores / "ring-1", ring)
    ring.chmod(0o700)
    whole = ["fold", ring, "--value", "samples", "--label=host=web-1", "--label=service=shop"]
    assert wick(*whole).stdout == (stores / "ring-1.folded").read_text()
    wick("agent", "--dir", ring, "--max-age", "36500d", "--", spin, 0.2)
    assert wick(*whole).stdout == (stores / "ring-1.folded").read_text()
    assert fold(ring).having("spin", "main", "work") and not list(ring.glob("*.live.wick"))


def test_a_full_disk_loses_nothing_once_there_is_room_again(busy, tmp_path):
    with small_disk(tmp_path / "disk", "512k") as disk:
        ring = disk / "ring"
        wick("agent", "--dir", ring, "-p", busy.pid, "-d", "0.2s")
        (earlier,) = ring.glob("*.wick")
        before = earlier.read_bytes()
        filler = fill(disk)
        with running(WICK, "agent", "--dir", ring, "-p", busy.pid, "--max-overhead", 0) as process:
            assert "No space left" in wait_for_line(process, "cannot write")
            used = cpu_seconds(busy.pid)
            wait_until(lambda: cpu_seconds(busy.pid) > used + 1.2, "a second that cannot be written")
            freed_at = now()
            filler.unlink()
            wait_for_line(process, "again")
            stop(process)
        assert earlier.read_bytes() == before
        assert samples(ring, "--until", freed_at) > samples(earlier) + 60


def test_a_clock_step_neither_empties_the_ring_nor_hides_new_samples(ring, busy, tmp_path):
    step = tmp_path / "step"
    shifted = {**os.environ, "LD_PRELOAD": str(build("clock_step.c", "-shared", "-fPIC")), "CLOCK_STEP": str(step)}
    day = 86400
    with agent(ring, "-p", busy.pid, "--max-age", "1m", "-F", 199, env=shifted) as process:
        wait_until(lambda: samples(ring), "the first chunk")
        start = span(ring)[0]
        step.write_text(str(day))
        wait_until(lambda: span(ring)[1] > start + day, "the step forward")
        assert span(ring)[0] == start
        step.write_text(str(-day))
        wait_until(lambda: span(ring)[0] < start - day / 2, "the step back")
        stop(process)
    by_day = [samples(ring, "--since", f"{hours}h", "--until", f"{hours + 24}h") for hours in (12, 36)]
    newest = samples(ring, "--last", "1m")
    assert min(*by_day, newest) > 0 and newest + sum(by_day) == samples(ring)


@on_both_engines
def test_a_reused_pid_is_a_new_process(engine, ring, tmp_path):
    require(engine)
    require_namespaces()
    # The counter that is set belongs to the new namespace. The agent is paused so that it cannot take the pid itself.
    script = f"""mkfifo started; "$0" agent --dir ring --all --engine {engine} --max-overhead 0 2> started & agent=$!
        exec 3< started; read line <&3
        for program in "$1" "$2"; do
            kill -STOP $agent; sleep 0.05; echo 4999 > /proc/sys/kernel/ns_last_pid
            "$program" 0.7 & kill -CONT $agent; wait $!; echo $!
        done
        kill $agent; wait $agent"""
    programs = build("spin.c", name="first"), build("split.c", name="second")
    command = [*OWN_PID_NAMESPACE, "sh", "-c", script, WICK, *programs]
    printed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True, timeout=60).stdout
    pid, again = (line for line in printed.splitlines() if line.isdigit())
    assert pid == again
    assert fold(ring, f"--label=pid={pid}", "--label=process=first").percent("first", "main", "work") > 80
    second = fold(ring, f"--label=pid={pid}", "--label=process=second")
    assert second.having("second", "main", "sixty") and not second.where(lambda frames: "work" in frames)


def test_a_rule_and_a_signal_take_snapshots(ring, busy):
    rules = ["--snapshot-when", "cpu>2% for 1s", "--snapshot-when", "rss>1G"]
    with agent(ring, "-p", busy.pid, *rules) as process:
        wait_for_line(process, "snapshot")
        process.send_signal(signal.SIGUSR1)
        wait_for_line(process, "snapshot")
        stop(process)
    by_rule, by_signal = snapshots(ring)
    assert by_rule.name.endswith(f"-cpu-spin-{busy.pid}.wick") and by_signal.name.endswith("-signal.wick")
    assert 0 < samples(by_rule) <= samples(by_signal) <= samples(ring)


@on_both_engines
def test_a_crash_takes_a_snapshot_and_an_ordinary_end_does_not(engine, ring, spin):
    require(engine)
    wick("agent", "--dir", ring, "--engine", engine, "--", spin, 0.1, 4, status=4)
    assert not snapshots(ring)
    wick("agent", "--dir", ring, "--engine", engine, "--", spin, 0.2, "crash", status=128 + signal.SIGSEGV)
    (snapshot,) = snapshots(ring)
    assert "-crash-spin-" in snapshot.name
    assert fold(snapshot).having("main", "work")
    assert events(snapshot, "--type", "exit")[-1]["fields"]["cause"] == "crash"


def test_the_budget_lowers_the_rate_and_weights_stay_true(ring, busy):
    with agent(ring, "-p", busy.pid, "-F", 2000, "--max-overhead", "0.05%") as process:
        wait_for_line(process, "lowered the rate")
        since, used = now(), cpu_seconds(busy.pid)
        wait_until(lambda: cpu_seconds(busy.pid) > used + 1, "a second at the lower rate")
        until, used = now(), cpu_seconds(busy.pid) - used
        stop(process)
    lowered = events(ring, "--type", "overhead")[0]["fields"]
    assert lowered["frequency"] < 500 and lowered["percent"] > 0.05
    later = ["--since", since, "--until", until]
    assert samples(ring, *later) < 500 * used
    assert fold(ring, *later).total / 1e9 == pytest.approx(used, rel=0.5)


def test_diff_and_explain_compare_two_ranges_of_one_ring(ring, spin):
    script = '"$0" 0.5; sleep 0.6; "$1" 0.5'
    wick("agent", "--dir", ring, "-F", 499, "--max-overhead", 0, "sh", "-c", script, spin, build("split.c"))
    (switch,) = [event["time"] for event in events(ring, "--type", "exec") if "sleep" in event["fields"]["program"]]
    rows = wick_json("diff", ring, "--before-since", "0s", "--before-until", switch, "--since", switch)["rows"]
    changes = {row["name"]: (row["before"] > 0, row["after"] > 0) for row in rows}
    assert changes["work"] == (True, False) and changes["sixty"] == (False, True)
    findings = wick_json("explain", ring, "--since", switch)["findings"]
    assert any(finding["id"] != "hottest-leaf" and finding["frame"] == "sixty" for finding in findings)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["true"], "--dir"),
        (["--dir", "ring"], "say what to record"),
        (["--dir", "ring", "--max-size", "1K", "true"], "--max-size"),
        (["--dir", "ring", "--snapshot-when", "load>3", "true"], "cpu>90% for 30s"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_made(arguments, cause, tmp_path):
    assert cause in wick("agent", *arguments, cwd=tmp_path, status=2).stderr
    assert not os.listdir(tmp_path)


UNIT = ROOT / "packaging" / "wick-agent.service"


def test_the_systemd_unit_is_valid(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("ExecStart=wick", f"ExecStart={WICK}"))
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    assert result.returncode == 0 and UNIT.name not in result.stderr, result.stderr


def test_the_unit_s_capabilities_are_enough():
    require("bpf")
    granted, for_debian = (
        line.split("=")[1].split() for line in UNIT.read_text().splitlines() if line.startswith("Ambient")
    )
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        granted += for_debian
    listed = ",".join("+" + name.removeprefix("CAP_").lower() for name in granted)
    confined = [*AS_NOBODY, f"--inh-caps={listed}", f"--ambient-caps={listed}", "--no-new-privs"]
    reader = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20000"]
    with public_folder() as folder, new_cgroup() as group, running(*in_cgroup(group, *reader)):
        with running(*confined, "./wick", "agent", "--dir", "ring", "--cgroup", group, cwd=folder) as process:
            assert "bpf engine" in process.stderr.readline()
            wait_until(lambda: samples(folder / "ring", "--label=process=dd") > 10, "samples")
            stop(process)
            assert "warning" not in process.stderr.read()
        assert fold(folder / "ring").percent("dd", "__libc_start_main", "read", "vfs_read") > 50


def test_a_flood_of_short_collections_does_not_hide_the_long_ones(ring):
    script = """
import gc, time
gc.disable()
kept = [[] for _ in range(3_000_000)]
gc.collect(0)
for _ in range(6):
    until = time.monotonic() + 0.4
    while time.monotonic() < until:
        gc.collect(0)
        time.sleep(0.0001)
    gc.collect()
time.sleep(0.3)
"""
    wick("agent", "--dir", ring, "--", "/usr/bin/python3", "-c", script)
    assert "gc" in {event["fields"]["type"] for event in events(ring, "--type", "dropped")}
    first_drop = events(ring, "--type", "dropped")[0]["offset_s"]
    later = events(ring, "--type", "gc", "--since", f"{first_drop}s")
    assert [event for event in later if event["fields"]["generation"] == 2 and event["duration_ns"] > 10e6]
