"""Stacks of real JVMs."""

import re

import pytest

from support.java import VERSIONS, case, jdk_of, line_of, system_jdk
from support.recording import ENGINES, build, on_both_engines, record, recording, running
from support.wick import fold, wait_until, wick_json

RATE = ("-F", 1999)


def assert_rare(some, samples, share):
    """On a busy machine the ptrace engine takes only a few hundred samples, so chance is allowed three."""
    assert some.total <= share * samples.total + 3, some


def row_of(profile, name):
    return next(row for row in wick_json("top", profile, "-n", 10_000)["rows"] if row["name"] == name)


def assert_split(profile, printed):
    spent = [int(ns) for ns in printed.split()]
    samples = fold(profile, "--value", "samples")
    assert_rare(samples.having("[truncated"), samples, 0.01)
    stacks = fold(profile).having("Split.run")
    for part, ns in zip(("Split.arithmetic", "Split.descend", "Split.throughC"), spent):
        assert stacks.percent(part) == pytest.approx(100 * ns / sum(spent), abs=5), stacks
    assert stacks.percent("start_thread", "JavaMain", "call_stub", "Split.main", "Split.run") >= 99, stacks
    assert stacks.percent("Split.throughC", "Java_Split_throughC", "churn_in_c") > 2, stacks
    assert stacks.percent("Java_Split_throughC", "call_stub", "Split.calledBack", "Split.bottom") > 2, stacks
    deep = stacks.having("Split.descend", "Split.bottom")
    assert deep.where(lambda frames: frames.count("Split.descend") == 301).total >= 0.99 * deep.total > 0, deep


def assert_lines(profile):
    stacks = fold(profile, "--lines").having("Split.arithmetic")
    caller = f"Split.arithmetic (Split.java:{line_of('Split.java', 'the calling line')})"
    callee = f"Split.mix (Split.java:{line_of('Split.java', 'the inlined line')})"
    assert stacks.percent(caller, callee) > 25, stacks
    assert stacks.having("Split.mix").percent(caller, callee) >= 99, stacks


@pytest.mark.parametrize(("version", "engine"), [case(version, engine) for version in VERSIONS for engine in ENGINES])
def test_a_launched_jvm_shows_its_known_split(version, engine, tmp_path):
    jdk, profile = jdk_of(version), tmp_path / "split.wick"
    result = record(engine, profile, *RATE, "--", *jdk.java("Split", jdk.jni_library(), 1))
    assert_split(profile, result.stdout)
    assert_lines(profile)
    assert row_of(profile, "Split.mix")["inlined"] > 0.5 * row_of(profile, "Split.mix")["total"]
    assert row_of(profile, "Split.arithmetic")["tiers"]["optimized"] > 0
    assert "wick: warning" not in result.stderr


@on_both_engines
def test_an_attached_jvm_shows_its_known_split(engine, tmp_path):
    jdk, profile = system_jdk(), tmp_path / "split.wick"
    with running(*jdk.java("Split", jdk.jni_library(), 1, "wait")) as java:
        assert java.stdout.readline() == "ready\n"
        with recording(engine, profile, *RATE, "-p", java.pid) as recorder:
            wait_until(profile.exists, "the recording to start")
            printed, _ = java.communicate("\n")
            assert "DebugNonSafepoints" in recorder.communicate()[1]
    assert_split(profile, printed)


@pytest.mark.parametrize(("option", "tier"), [("-Xint", "interpreted"), ("-XX:TieredStopAtLevel=1", "baseline")])
def test_lines_in_the_lower_tiers_of_a_jvm_that_a_script_starts(option, tier, tmp_path):
    jdk, profile = system_jdk(), tmp_path / "split.wick"
    command = jdk.java(option, "Split", jdk.jni_library(), 0.8)
    record("ptrace", profile, *RATE, "--", "sh", "-c", '"$@"; true', "sh", *command)
    assert_lines(profile)
    arithmetic = row_of(profile, "Split.arithmetic")
    assert arithmetic["tiers"][tier] > 0.5 * arithmetic["total"]


CALLERS = {
    "Mixed.dispatch": {"Mixed.main"},
    "Mixed.fibonacci": {"Mixed.main", "Mixed.fibonacci"},
    "Mixed.intrinsics": {"Mixed.main"},
    "Mixed.allocate": {"Mixed.main"},
    "Mixed.main": {"call_stub"},
    "java.util.regex.Pattern.split": {"Mixed.allocate", "java.util.regex.Pattern.split", "java.lang.String.split"},
}


def has_a_false_call(frames):
    calls = zip(frames, frames[1:])
    return any(
        callee in CALLERS and caller not in CALLERS[callee] and "[trunc" not in caller for caller, callee in calls
    )


COLLECTORS = [
    case(version, collector, ENGINES[(version + index) % 2])
    for version in VERSIONS
    for index, collector in enumerate(("Serial", "G1", "Z"))
]


@pytest.mark.parametrize(("version", "collector", "engine"), COLLECTORS)
def test_stacks_are_whole_and_true_in_stubs_and_barriers(version, collector, engine, tmp_path):
    profile = tmp_path / "mixed.wick"
    # A small heap keeps the collector busy, but JDK 11's ZGC gives up on one.
    heap = "-Xmx256m" if (version, collector) == (11, "Z") else "-Xmx64m"
    record(engine, profile, *RATE, "--", *jdk_of(version).java(heap, "Mixed", 0.6, collector=collector))
    stacks = fold(profile, "--value", "samples")
    assert_rare(stacks.having("[truncated"), stacks, 0.01)
    assert_rare(stacks.where(has_a_false_call), stacks, 0.001)
    assert stacks.percent("Mixed.main") > 10, stacks
    if engine == "bpf":
        assert stacks.having("Mixed.dispatch", "vtable chunks"), stacks.having("Mixed.dispatch")
        stub = re.compile(r"\w*(arraycopy|[pP]ow|[sS]in|[lL]og|sha256|CRC32)\w*")
        intrinsics = stacks.having("Mixed.intrinsics")
        assert intrinsics.where(lambda frames: stub.fullmatch(frames[-1])), intrinsics


@pytest.mark.parametrize(
    ("version", "collector", "engine"),
    [case(21, "G1", "bpf"), case(21, "Z", "ptrace"), case(25, "G1", "ptrace"), case(25, "Z", "bpf")],
)
def test_a_virtual_thread_has_its_frozen_frames_and_its_carrier(version, collector, engine, tmp_path):
    profile = tmp_path / "virtual.wick"
    record(engine, profile, *RATE, "--", *jdk_of(version).java("Virtual", 400, collector=collector))
    stacks = fold(profile).having("Virtual.work")
    assert stacks.percent("ForkJoinWorkerThread.run", "Continuation.enterSpecial", "Virtual.nest") >= 98, stacks
    whole = stacks.having("Continuation.enterSpecial", "VirtualThread.run", "Virtual.serve")
    assert whole.total > stacks.total / 2, stacks
    assert {frames.count("Virtual.nest") for frames in whole} == {201}


@on_both_engines
def test_an_unknown_version_gives_native_stacks_and_one_warning(engine, tmp_path):
    profile = tmp_path / "future.wick"
    result = record(engine, profile, "--", build("java/future_jvm.c", "-rdynamic"))
    assert len(re.findall(r"warning: HotSpot 99\.0\.1\+7 is not supported", result.stderr)) == 1
    assert fold(profile).percent("_start", "main") > 90


@on_both_engines
def test_the_cache_example_shows_the_collector_and_the_compiler_beside_its_own_code(engine, tmp_path):
    profile = tmp_path / "cache.wick"
    result = record(engine, profile, *RATE, "--", *system_jdk().java("Cache", 2_000_000))
    assert result.stdout.startswith("served 1953 MB")
    stacks = fold(profile)
    assert stacks.percent("Cache.main", "Cache.fetch", "java.util.LinkedHashMap.get") > 0.5, stacks
    assert stacks.percent("start_thread", "Thread::call_run", "G1ParScanThreadState") > 1, stacks
    assert stacks.having("CompileBroker::compiler_thread_loop", "C2Compiler::compile_method"), stacks
    assert "gc-pressure" in {finding["id"] for finding in wick_json("explain", profile)["findings"]}
