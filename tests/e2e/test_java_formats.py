"""JFR files against the JDK's own `jfr` tool, and thread dumps against a real JVM."""

import collections
import json
import re
import subprocess

import pytest

from support.java import VERSIONS, case, jdk_of, system_jdk
from support.recording import running
from support.wick import ROOT, events, fold, shared, wick, wick_json


def output_of(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def flight_recording(jdk, path, *workload):
    output_of(*jdk.java(f"-XX:StartFlightRecording=filename={path},settings=profile", *workload))
    return path


def printed_events(jdk, path, types):
    printed = output_of(jdk.tool("jfr"), "print", "--json", "--stack-depth", 64, "--events", types, path)
    found = collections.defaultdict(list)
    for event in json.loads(printed)["recording"]["events"]:
        found[event["type"]].append(event["values"])
    return found


def nanoseconds(duration):
    return float(re.fullmatch(r"PT([\d.]+)S", duration)[1]) * 1e9


def assert_same_summary(jdk, path):
    summary = output_of(jdk.tool("jfr"), "summary", path)
    counts = {name: int(count) for name, count in re.findall(r"^ (\S+) +([1-9]\d*) +\d+$", summary, re.MULTILINE)}
    events_only = {
        name: count for name, count in counts.items() if name.lower() not in ("jdk.checkpoint", "jdk.metadata")
    }
    assert wick_json("info", path)["events"] == events_only


@pytest.fixture(scope="module")
def locks_recording(tmp_path_factory):
    return flight_recording(system_jdk(), tmp_path_factory.mktemp("jfr") / "locks.jfr", "Locks")


@pytest.mark.parametrize("version", [case(version) for version in VERSIONS])
def test_a_recording_reads_as_the_jfr_tool_reads_it(version, tmp_path):
    jdk = jdk_of(version)
    path = flight_recording(jdk, tmp_path / "cache.jfr", "Cache", 2_000_000)
    assert_same_summary(jdk, path)
    printed = printed_events(jdk, path, "jdk.ExecutionSample,jdk.GarbageCollection,jdk.GCHeapSummary")

    def own_frames(sample):
        methods = [(frame["method"], frame["lineNumber"]) for frame in reversed(sample["stackTrace"]["frames"])]
        return tuple(f"Cache.{method['name']}:{line}" for method, line in methods if method["type"]["name"] == "Cache")

    expected = collections.Counter(map(own_frames, printed["jdk.ExecutionSample"]))
    found = collections.Counter()
    for frames, count in fold(path, "--value", "samples", "--lines").items():
        found[tuple(re.sub(r" \(.*?(:\d+)\)", r"\1", name) for name in frames if name.startswith("Cache."))] += count
    assert found == expected
    assert len(expected) > 1

    collections_found = {each["fields"]["gcId"]: each for each in events(path, "--type", "jdk.GarbageCollection")}
    assert len(collections_found) == len(printed["jdk.GarbageCollection"]) > 0
    for theirs in printed["jdk.GarbageCollection"]:
        ours = collections_found[theirs["gcId"]]
        assert (ours["fields"]["name"], ours["fields"]["cause"]) == (theirs["name"], theirs["cause"])
        assert ours["duration_ns"] == pytest.approx(nanoseconds(theirs["duration"]), abs=1000)
        assert ours["fields"]["longestPause"] == pytest.approx(nanoseconds(theirs["longestPause"]), abs=1000)
    committed = [each["fields"]["heapSpace.committedSize"] for each in events(path, "--type", "jdk.GCHeapSummary")]
    assert sorted(committed) == sorted(each["heapSpace"]["committedSize"] for each in printed["jdk.GCHeapSummary"])


def test_a_recording_by_async_profiler_has_the_same_summary_and_its_native_frames():
    path = shared("profiles", "asprof-a.jfr")
    assert_same_summary(system_jdk(), path)
    kinds = {row["name"]: row["kind"] for row in wick_json("top", path, "-n", 1000)["rows"]}
    assert (kinds["Boxing.checksum"], kinds["G1RemSet::refine_card_concurrently"]) == ("java", "native")


def test_monitors_and_parks_on_locks_are_contention(locks_recording):
    printed = printed_events(system_jdk(), locks_recording, "jdk.JavaMonitorEnter,jdk.ThreadPark")
    contention = fold(locks_recording, "-e", "lock")
    for kind, method in (("jdk.JavaMonitorEnter", "forMonitor"), ("jdk.ThreadPark", "forLock")):
        waits = [each for each in printed[kind] if f'"{method}"' in json.dumps(each["stackTrace"])]
        expected = sum(nanoseconds(each["duration"]) for each in waits)
        assert contention.having(f"Locks.{method}").total == pytest.approx(expected, rel=1e-4) != 0
    assert not contention.having("Locks.forWork", "await")
    assert fold(locks_recording, "-e", "offcpu", "--label", "thread=a waiter with a long name ж").having(
        "Locks.forWork"
    )


@pytest.mark.portable
def test_a_key_may_name_another_method_in_the_next_chunk():
    first = (ROOT / "tests" / "fuzz" / "seeds" / "formats" / "async-profiler.jfr").read_bytes()
    second = first.replace(b"\x04main", b"\x04mein")
    assert fold(stdin=first) != fold(stdin=second)
    expected = collections.Counter(fold(stdin=first + first)) + collections.Counter(fold(stdin=second))
    assert fold(stdin=first + second + first) == expected


def test_chunks_add_up_and_a_cut_file_gives_its_whole_stacks(locks_recording, tmp_path):
    data, path = locks_recording.read_bytes(), tmp_path / "cut.jfr"
    whole = fold(locks_recording, "-e", "offcpu", "--value", "samples")
    path.write_bytes(data * 3)
    assert fold(path, "-e", "offcpu", "--value", "samples") == {frames: 3 * count for frames, count in whole.items()}
    for length in (3, 40, *range(len(data) // 9, len(data), len(data) // 9)):
        path.write_bytes(data + data[:length])
        assert re.search(r"warning: .*chunk 2", wick("info", path).stderr), length
        stacks = fold(path, "-e", "offcpu", "--value", "samples")
        assert stacks.keys() == whole.keys(), length
        assert all(whole[frames] <= count <= 2 * whole[frames] for frames, count in stacks.items())
    path.write_bytes(data[:100])
    assert "cut before its metadata" in wick("fold", path, status=1).stderr


def test_thread_dumps_of_a_real_jvm(tmp_path):
    jdk = system_jdk()
    with running(*jdk.java("Happenings")) as java:
        java.stdout.readline()
        dump = output_of(jdk.tool("jstack"), "-l", java.pid)
    (tmp_path / "dumps.txt").write_text(f"output of the program\n{dump}\n{dump}")
    stacks = fold(tmp_path / "dumps.txt", "--group-by", "thread", "--lines")
    assert stacks.total == 2 * len(re.findall(r"Thread.State.*\n\tat ", dump))
    assert stacks.having("main", "Happenings.main (Happenings.java:", "Burn.awaitLine", "java.io.").total == 2


DEADLOCK = """Full thread dump OpenJDK 64-Bit Server VM (21.0.1+12 mixed mode):

"say "hi"" #21 [4130] prio=5 tid=0x00007f0010021000 nid=4130 waiting for monitor entry  [0x00007f0020021000]
   java.lang.Thread.State: BLOCKED (on object monitor)
\tat shop.Till.pay(Till.java:31)
\t- waiting to lock <0x00000000e0000510> (a java.lang.Object)
\tat app//shop.Till$$Lambda/0x00007f01000a1200.run(Unknown Source)
\tat java.lang.Thread.run(java.base@21.0.1/Thread.java:1583)

JNI global refs: 9, weak refs: 0

Found one Java-level deadlock:
=============================
"say "hi"":
\tat shop.Till.pay(Till.java:31)

Found 1 deadlock.
"""


def test_a_deadlock_report_counts_no_thread_twice():
    stacks = fold("-", "--label", "tid=4130", "--label", "state=blocked", "--group-by", "thread", stdin=DEADLOCK)
    assert stacks == {('say "hi"', "java.lang.Thread.run", "shop.Till$$Lambda.run", "shop.Till.pay"): 1}
    assert fold("-", stdin=DEADLOCK).total == 1


def test_a_cut_dump_leaves_out_its_last_stack():
    result = wick("fold", "-", stdin=DEADLOCK + DEADLOCK[: DEADLOCK.index("\tat app//")])
    assert result.stdout == "java.lang.Thread.run;shop.Till$$Lambda.run;shop.Till.pay 1\n"
    assert "ends inside a thread's stack" in result.stderr
