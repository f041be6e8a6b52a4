"""A JVM's events, locks and allocations."""

import re
import subprocess

import pytest

from support.java import VERSIONS, case, jdk_of, line_of, system_jdk
from support.recording import ENGINES, on_both_engines, record, recording, running
from support.wick import events, fold, wait_until, wick_json


def happenings(jdk, log, collector):
    # Compiling in the foreground makes sure that there is optimised code to throw away.
    options = ["-Xbatch", "-Xmx128m" if collector == "Z" else "-Xmx64m", f"-Xlog:gc,gc+phases:file={log}"]
    options += ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Happenings::hash"]
    return jdk.java(*options, "Happenings", collector=collector)


def fields_of(found, kind):
    return [event["fields"] for event in found if event["type"] == kind]


def let_it_happen(java, profile):
    """`java` has the workload's streams. The workload waits at its end, until its last pause has been recorded."""
    wait_until(profile.exists, "the recording to start")
    java.stdin.write("\n")
    java.stdin.flush()
    assert java.stdout.readline() == "ready\n"
    size = profile.stat().st_size
    wait_until(lambda: profile.stat().st_size > size, "another chunk")
    java.communicate("\n")


def assert_pauses(found, log, collector="G1"):
    logged = [float(ms) for ms in re.findall(r"Pause .* ([\d.]+)ms$", log.read_text(), re.MULTILINE)]
    pauses = [event["duration_ns"] / 1e6 for event in found if event["type"] == "gc"]
    assert len(logged) >= 10
    assert len(pauses) == pytest.approx(len(logged), rel=0.1)
    # ZGC's pauses are microseconds, and its log adds the time that threads took to stop.
    assert collector == "Z" or sum(pauses) >= 0.9 * sum(logged)


OLDEST_TO_NEWEST = [case(11, "bpf"), case(17, "bpf"), case(17, "ptrace"), case(25, "bpf")]
LAUNCHES = [case(version, engine, "G1") for version in VERSIONS for engine in ENGINES]
LAUNCHES += [case(21, "ptrace", "Z"), case(17, "bpf", "Serial"), case(25, "bpf", "Z")]


@pytest.mark.parametrize(("version", "engine", "collector"), LAUNCHES)
def test_a_launched_jvm_reports_each_kind_of_event(version, engine, collector, tmp_path):
    profile, log = tmp_path / "events.wick", tmp_path / "gc.log"
    with recording(engine, profile, "--", *happenings(jdk_of(version), log, collector)) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        let_it_happen(recorder, profile)
    found = events(profile)
    assert_pauses(found, log, collector)
    if collector != "Z":
        pauses = fields_of(found, "gc")
        assert {"type": "Full", "cause": "System.gc()"} in pauses
        assert {
            "type": "Young",
            "cause": "G1 Evacuation Pause" if collector == "G1" else "Allocation Failure",
        } in pauses
    assert {"c1", "c2"} <= {
        each["tier"] for each in fields_of(found, "compile") if each["function"] == "Happenings.hash"
    }
    assert {"class": "Boxing"} in fields_of(found, "class-load")
    refusals = [each for each in fields_of(found, "exception") if each["class"] == "Happenings$Refusal"]
    assert [each["function"] for each in refusals] == ["Happenings.refuse"] * 3
    deopts = [each for each in fields_of(found, "deopt") if each["function"] == "Happenings.hash"]
    assert deopts
    if engine == "bpf" or version >= 21:
        assert deopts[0]["reason"] == "class_check"
    if engine == "bpf":
        assert (deopts[0]["file"], deopts[0]["line"]) == (
            "Happenings.java",
            line_of("Happenings.java", "the deoptimised line"),
        )
        assert refusals[0]["line"] == line_of("Happenings.java", "the throwing line")


@on_both_engines
def test_an_attached_jvm_reports_its_pauses(engine, tmp_path):
    profile, log = tmp_path / "events.wick", tmp_path / "gc.log"
    with running(*happenings(system_jdk(), log, "G1")) as java:
        assert java.stdout.readline() == "ready\n"
        with recording(engine, profile, "-p", java.pid) as recorder:
            let_it_happen(java, profile)
            recorder.communicate()
    found = events(profile)
    assert_pauses(found, log)
    assert {"type": "Full", "cause": "System.gc()"} in fields_of(found, "gc")


def test_a_jvm_without_counters_is_said_to_give_no_pauses(tmp_path):
    launcher, *arguments = happenings(system_jdk(), tmp_path / "gc.log", "G1")
    with running(launcher, "-XX:-UsePerfData", *arguments) as java:
        assert java.stdout.readline() == "ready\n"
        assert "-XX:-UsePerfData" in record("ptrace", tmp_path / "a.wick", "-d", "0.5s", "-p", java.pid).stderr


def test_attaching_for_allocations_says_how_to_launch(tmp_path):
    profile = tmp_path / "a.wick"
    with running(*happenings(system_jdk(), tmp_path / "gc.log", "G1")) as java:
        assert java.stdout.readline() == "ready\n"
        result = record("ptrace", profile, "-e", "alloc", "-d", "0.2s", "-p", java.pid)
    assert "wick record -e alloc,heap -- java" in result.stderr


def test_a_storm_of_exceptions_loses_its_probe_and_keeps_the_others(tmp_path):
    profile = tmp_path / "storm.wick"
    with recording("bpf", profile, "--", *system_jdk().java("Storm")) as recorder:
        assert "exception events were so frequent" in recorder.stderr.readline()
        wait_until(lambda: profile.exists() and events(profile, "--type", "exception"), "the storm to be recorded")
        last_throw = events(profile, "--type", "exception")[-1]["offset_s"]
        wait_until(lambda: events(profile, "--type", "gc", "--since", f"{last_throw + 0.3}s"), "a later pause")
        recorder.communicate("\n")


@pytest.mark.parametrize(("version", "engine"), OLDEST_TO_NEWEST)
def test_monitors_and_locks_are_contention_and_idle_waits_are_not(version, engine, tmp_path):
    profile = tmp_path / "locks.wick"
    result = record(engine, profile, "-e", "lock", "--", *jdk_of(version).java("Locks"))
    stacks = fold(profile, "-e", "lock", "--group-by", "thread").having("a waiter with a long name ж")
    for method, waited in zip(("Locks.forMonitor", "Locks.forLock"), result.stdout.split()):
        assert stacks.having(method).total == pytest.approx(int(waited), rel=0.1 if engine == "bpf" else 0.3), stacks
    assert stacks.percent("Locks.forWork") < 5, stacks


@pytest.mark.parametrize(("version", "engine"), OLDEST_TO_NEWEST)
def test_allocations_show_the_boxing_and_the_leak(version, engine, tmp_path):
    profile, rounds = tmp_path / "boxing.wick", 12_000_000
    record(engine, profile, "-e", "alloc,heap", "--", *jdk_of(version).java("Boxing", rounds, "leak"))
    stacks = fold(profile, "-e", "alloc", "--lines")
    line = stacks.having(f"Boxing.fill (Boxing.java:{line_of('Boxing.java', 'the boxing line')})")
    assert line.total == pytest.approx(rounds * (320 + 16), rel=0.1)
    assert 100 * line.ending_in("java.lang.Integer").total / line.total == pytest.approx(4.8, abs=1.2), line
    assert line.ending_in("byte[]").where(lambda frames: "Boxing.fill" in frames[-2]).total > 0.9 * line.total, line
    assert "boxing" in {finding["id"] for finding in wick_json("explain", profile, "-e", "alloc")["findings"]}
    live = fold(profile, "-e", "heap")
    assert live.having("Boxing.leak", "byte[]").total == pytest.approx(200e6, rel=0.25), live
    assert live.having("Boxing.fill", "byte[]").total == 0, live


def test_a_flood_of_allocations_keeps_its_total_however_the_samples_are_spaced(tmp_path):
    profile, rounds = tmp_path / "flood.wick", 50_000_000
    record("ptrace", profile, "-e", "alloc", "--", *system_jdk().java("Boxing", rounds, collector="Serial"))
    filled = fold(profile, "-e", "alloc").having("Boxing.fill")
    assert filled.total == pytest.approx(rounds * (320 + 16), rel=0.1)
    assert filled.percent("java.lang.Integer.valueOf") == pytest.approx(4.8, abs=1.5), filled


@on_both_engines
def test_a_jvm_says_nothing_that_it_would_not_say_alone(engine, tmp_path):
    command = system_jdk().java("Cache", 1000)
    alone = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    direct = record(engine, tmp_path / "a.wick", "-e", "cpu,alloc,heap", "--", *command)
    assert direct.stdout == alone.stdout
    assert direct.stderr.startswith("wick: ")
    by_script = record(engine, tmp_path / "b.wick", "-e", "alloc", "--", "sh", "-c", '"$@" 2>&1', "sh", *command)
    assert by_script.stdout == alone.stdout + alone.stderr
