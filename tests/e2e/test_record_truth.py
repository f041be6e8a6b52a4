"""What a recording says is true: shares, whole stacks, short-lived children, sizes, events."""

import json
import random
import shutil
import struct
import time
from pathlib import Path

import pytest

from support.recording import build, on_both_engines, record
from support.wick import events, fold, wick_json

ENTRY_POINTS = ("_start", "_dl_start_user", "clone3", "__clone3", "clone", "__clone")


@on_both_engines
def test_a_known_split_is_measured_in_few_bytes(engine, tmp_path):
    output = tmp_path / "split.wick"
    truth = json.loads(record(engine, output, "--", build("split.c"), 1 if engine == "bpf" else 2).stdout)
    stacks = fold(output)
    limit = 4 if engine == "bpf" else 8
    assert stacks.percent("_start", "main", "sixty") == pytest.approx(100 * truth["sixty"], abs=limit)
    assert stacks.percent("_start", "main", "qsort", "thirty") == pytest.approx(100 * truth["thirty"], abs=limit)
    deep = stacks.percent("_start", "main", *["descend"] * 600, "ten")
    assert deep == pytest.approx(100 * truth["ten"], abs=limit)
    assert stacks.total / 1e9 == pytest.approx(truth["seconds"], rel=0.25)
    assert {frames[0] for frames in stacks} == {"split"}
    if engine == "bpf":
        assert output.stat().st_size < 10 * wick_json("info", output)["kinds"]["cpu"]["samples"]


def entry_frame(program):
    """The name of a stripped program's first function."""
    (entry,) = struct.unpack_from("<Q", Path(program).read_bytes(), 24)
    return f"{Path(program).name}+{entry:#x}"


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "words.txt"
    numbers = random.Random(1)
    path.write_text("".join(f"{numbers.getrandbits(40):x} {numbers.random()}\n" for _ in range(60_000)))
    return path


@on_both_engines
@pytest.mark.parametrize(
    "name, arguments",
    [
        ("xz", ["-9", "-T1", "-k", "-f", "WORDS"]),
        ("sort", ["-k2", "-g", "--parallel=2", "-o", "/dev/null", "WORDS", "WORDS"]),
        ("perl", ["-e", r'my %h; for (1..900000) { $h{$_ % 999} = join ",", reverse "a$_ b" =~ /(\w+) (\w)/ }']),
    ],
)
def test_the_system_s_own_programs_have_whole_stacks(engine, name, arguments, words, tmp_path):
    program = shutil.which(name, path="/usr/bin:/bin")
    output = tmp_path / "out.wick"
    record(engine, output, "-F", 999, "--", program, *[words if word == "WORDS" else word for word in arguments])
    kernel = {row["name"] for row in wick_json("top", output)["rows"] if row["kind"] == "kernel"}
    # Inside exec and exit a process has no user stack.
    stacks = fold(output, "--value", "samples").where(lambda frames: len(frames) > 1 and frames[1] not in kernel)
    entries = (*ENTRY_POINTS, entry_frame(program))
    whole = stacks.where(lambda frames: frames[1] in entries or frames[1].startswith(("ld-linux", "libc.so")))
    assert stacks.total > 100
    assert whole.total >= 0.99 * stacks.total, stacks.where(lambda frames: frames not in whole)


def test_children_that_live_20_ms_are_whole_and_named(tmp_path):
    output = tmp_path / "out.wick"
    record("bpf", output, "--", "sh", "-c", 'for i in $(seq 40); do "$0" 0.02; done', build("spin.c"))
    children = fold(output, "--label", "process=spin", "--value", "samples")
    assert children.total > 500
    assert children.percent("spin", "_start", "main", "work") >= 90
    assert len([event for event in events(output, "--type", "exec") if "spin" in event["fields"]["program"]]) == 40


def test_kernel_frames_lie_on_top_of_user_frames(tmp_path):
    output = tmp_path / "out.wick"
    record("bpf", output, "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60")
    assert fold(output).percent("dd", "__libc_start_main", "read", "do_syscall_64", "vfs_read") > 50
    assert wick_json("top", output)["rows"][0]["kind"] == "kernel"


@on_both_engines
def test_process_events_and_samples_share_the_time_of_day(engine, tmp_path):
    output = tmp_path / "out.wick"
    before = time.time()
    record(engine, output, "--label", "version=1.4", "--", build("spin.c"), 1.3, 7, status=7)
    (started,), (ended,), usage = (events(output, "--type", name) for name in ("exec", "exit", "usage"))
    assert "spin" in started["fields"]["program"]
    assert ended["fields"] == {"status": 7}
    assert started["pid"] == ended["pid"] == usage[0]["pid"]
    assert 0 < usage[0]["fields"]["cpu_percent"] <= 105
    assert 100_000 < usage[0]["fields"]["rss_bytes"] < 20_000_000
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(before))
    everything = fold(output).total
    assert fold(output, "--since", stamp, "--until", ended["time"]).total > 0.95 * everything
    labels = ["version=1.4", "process=spin", "thread=spin", "service=spin", f"pid={ended['pid']}"]
    assert fold(output, *[f"--label={label}" for label in labels]).total == everything
