"""Go: stacks across its stack switches and cgo, names from stripped programs, collections and allocations."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess

import pytest

from support.recording import PROGRAMS, build, on_both_engines, recording, running
from support.wick import ROOT, events, fold, wait_until, wick_json

SOURCES = PROGRAMS / "go"
WORKER = os.environ.get("PYTEST_XDIST_WORKER", "alone")
# The one on the path, and the distribution's, which is usually years older.
COMPILERS = sorted({os.path.realpath(go) for go in (shutil.which("go"), "/usr/bin/go") if go and os.path.exists(go)})
with_each_compiler = pytest.mark.parametrize(
    "go",
    [
        pytest.param(go, id=go.split("/")[-3], marks=[] if go == COMPILERS[-1] else pytest.mark.matrix)
        for go in COMPILERS
    ],
)


@functools.cache
def stripped(go, mode="exe", cgo=True):
    program = ROOT / "build" / "programs" / f"go-{WORKER}-{COMPILERS.index(go)}-{mode}-{cgo}" / "workload"
    environment = {**os.environ, "GOROOT": "", "GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": str(int(cgo))}
    flags = ["-buildvcs=false", f"-buildmode={mode}", "-ldflags=-s -w"]
    subprocess.run([go, "build", *flags, "-o", program], cwd=SOURCES, env=environment, check=True)
    return program


def go_on(process):
    process.stdin.write("\n")
    process.stdin.flush()


@contextlib.contextmanager
def launched(engine, output, *arguments):
    """Lets the workload start once wick is well under way, and afterwards lets it end."""
    with recording(engine, output, *arguments) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(output.exists, "the recording to start")
        go_on(process)
        yield process
        process.communicate(timeout=100)
        assert process.returncode == 0


def profile(engine, tmp_path, *command):
    with launched(engine, tmp_path / "a.wick", "-F", 999, "--", *command):
        pass
    return fold(tmp_path / "a.wick")


def check_switches(stacks):
    assert stacks.percent("[truncated") < 2, stacks.having("[truncated")
    assert stacks.having("runtime.copystack").percent("runtime.goexit", "main.grow", "runtime.morestack") > 80
    assert stacks.having("main.readClock", "__vdso_clock_gettime").percent("main.switches", "main.readClock") > 95


@on_both_engines
def test_a_known_split_has_go_s_own_names_inlined_calls_and_lines(engine, tmp_path):
    stacks = profile(engine, tmp_path, stripped(COMPILERS[-1], cgo=False), "split").having("main.repeatFor")
    assert stacks.percent("runtime.goexit", "main.main", "main.(*route).forward") == pytest.approx(75, abs=8)
    assert stacks.where(lambda frames: frames.count("main.descend") == 601).total == pytest.approx(
        stacks.total / 4, rel=0.32
    )
    lines = (SOURCES / "main.go").read_text().splitlines()
    call, mix = (next(f":{n}" for n, line in enumerate(lines, 1) if line.endswith(w)) for w in ("calling", "mixing"))
    assert fold(tmp_path / "a.wick", "--lines").having("main.mix").percent(call, mix) > 99
    rows = wick_json("top", tmp_path / "a.wick")["rows"]
    assert [row["kind"] for row in rows if row["name"] == "main.mix"] == ["go"]


@on_both_engines
@with_each_compiler
def test_work_on_the_system_stack_belongs_to_its_goroutine(engine, go, tmp_path):
    check_switches(profile(engine, tmp_path, stripped(go), "switches"))


@on_both_engines
@with_each_compiler
def test_go_and_c_alternate_in_one_stack(engine, go, tmp_path):
    stacks = profile(engine, tmp_path, stripped(go), "cgo")
    crossing = ("runtime.cgocall", "runtime.asmcgocall", "crosscall2", "runtime.cgocallback", "main.innerGo")
    assert stacks.percent("[truncated") < 2, stacks.having("[truncated")
    assert stacks.having("main.spin").percent("runtime.goexit", "main.nestedCalls", *crossing, *crossing) > 95
    assert stacks.having("_Cfunc_tiny_c").percent("runtime.goexit", "main.tinyCalls") > 95


@pytest.mark.matrix
@on_both_engines
@pytest.mark.parametrize("mode", ["pie", "c-shared"])
def test_position_independent_go(engine, mode, tmp_path):
    built = stripped(COMPILERS[-1], mode)
    command = [built, "switches"] if mode == "pie" else [build("native/host.c"), built, "runLibrary"]
    check_switches(profile(engine, tmp_path, *command))


@on_both_engines
@with_each_compiler
def test_collections_agree_with_the_runtime_s_own_count(engine, go, tmp_path):
    output = tmp_path / "a.wick"
    with launched(engine, output, "--", stripped(go), "collect") as process:
        count, forced, total_pause = map(int, process.stdout.readline().split())
        wait_until(lambda: len(events(output, "--type", "gc")) >= count, "the events")
    found = events(output, "--type", "gc")
    assert [event["fields"]["cycle"] for event in found] == list(range(1, count + 1))
    assert sum(event["duration_ns"] for event in found) == pytest.approx(total_pause, abs=1000 * count)
    assert sum("runtime.GC" in event["fields"]["cause"] for event in found) >= forced


def allocated(output):
    return fold(output, "--value", "weight", status=None)


@with_each_compiler
@pytest.mark.parametrize("engine, attaches", [("bpf", False), ("ptrace", True)])
def test_allocations_land_on_their_own_functions(engine, attaches, go, tmp_path):
    output, command = tmp_path / "a.wick", [stripped(go), "allocate"]
    with contextlib.ExitStack() as stack:
        target = stack.enter_context(running(*command)) if attaches else None
        subject = ["-p", target.pid] if target else ["--", *command]
        recorder = stack.enter_context(recording(engine, output, "-e", "alloc", "--alloc-period", "256K", *subject))
        target = target or recorder
        assert target.stdout.readline() == "ready\n"
        wait_until(output.exists, "the recording to start")
        go_on(target)
        assert target.stdout.readline() == "done\n"
        wait_until(lambda: allocated(output).ending_in("main.smallPieces").total > 0.9 * (1 << 30), "the samples")
        if attaches:
            recorder.send_signal(signal.SIGINT)
        recorder.communicate(timeout=60)
    stacks = allocated(output).having("runtime.goexit", "main.allocate")
    assert stacks.ending_in("main.largePieces").total == pytest.approx(1000 << 20, rel=0.1)
    assert stacks.ending_in("main.smallPieces").total == pytest.approx(1 << 30, rel=0.1)
