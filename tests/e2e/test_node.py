"""Node.js's stacks, on both engines."""

import re
import shutil
import signal
import subprocess

import pytest

from support.node import (
    NODE_PROGRAMS,
    find_node,
    major_version,
    on_each_version,
    record_attached,
    record_launched,
    wait_for_a_chunk,
)
from support.recording import on_both_engines, record, recording, running
from support.wick import ROOT, TOOLS, fold, wick_json

SAMPLES = ("--value", "samples")
NATIVES = "--allow-natives-syntax"


def line_of(program, comment):
    lines = (NODE_PROGRAMS / program).read_text().splitlines()
    return 1 + next(number for number, line in enumerate(lines) if line.endswith(f"// in {comment}"))


def check_split(output, truth):
    stacks = fold(output, "--value", "weight")
    measured = stacks.having("runFor (clock.js)")
    for name, share in truth.items():
        assert measured.percent(f"{name} (split.js)") == pytest.approx(share, abs=5), measured
    assert measured.percent("Array.sort", "Builtins_ArrayTimSort", "compare (split.js)", "spin (split.js)") > 20
    assert any(frames.count("descend (split.js)") == 301 for frames in measured)
    assert measured.percent("_start", "node::Start", "Invoke", "Module._compile", "runFor") >= 98, measured
    assert stacks.percent("[truncated") + stacks.percent("[unknown JavaScript]") <= 2, stacks.having("[")


@on_each_version("bpf")
def test_a_known_split_when_attached(tmp_path, version, engine):
    truth, _ = record_attached(engine, tmp_path / "a.wick", find_node(version), NODE_PROGRAMS / "split.js", 1.5)
    check_split(tmp_path / "a.wick", truth)


@on_both_engines
def test_a_known_split_when_launched(tmp_path, engine):
    truth, _ = record_launched(engine, tmp_path / "a.wick", find_node(), NODE_PROGRAMS / "split.js", 1.5)
    check_split(tmp_path / "a.wick", truth)


@on_each_version("ptrace")
def test_tiers_inlining_and_lines(tmp_path, version, engine):
    node, output = find_node(version), tmp_path / "a.wick"
    record_launched(engine, output, node, NATIVES, "--sparkplug-filter=baseline", NODE_PROGRAMS / "tiers.js", 0.4)
    middle = "mid-tier" if major_version(node) >= 24 else "optimized"
    tiers = {
        "shop.prüfen": "interpreted",
        "baseline": "baseline",
        "middle": middle,
        "smallHelper": middle,
        "optimized": "optimized",
        "innermost": "optimized",
    }
    stacks = fold(output, "--lines", *SAMPLES).having("runFor")
    assert stacks.percent(*(f"{name} (tiers.js:{line_of('tiers.js', name)})" for name in tiers)) > 90, stacks
    rows = {row["name"]: row for row in wick_json("top", output, "--focus", "runFor", "-n", 1000)["rows"]}
    for name, tier in tiers.items():
        row = rows[f"{name} (tiers.js)"]
        assert (row["kind"], row["file"]) == ("js", str(NODE_PROGRAMS / "tiers.js"))
        assert row["tiers"][tier] > 0.9 * row["total"], row
        assert (row.get("inlined", 0) > 0.9 * row["total"]) == (name in ("smallHelper", "innermost")), row


@on_each_version("bpf")
def test_builtins_regular_expressions_collectors_and_workers(tmp_path, version, engine):
    record_launched(engine, tmp_path / "a.wick", find_node(version), "--expose-gc", NODE_PROGRAMS / "features.js")
    stacks = fold(tmp_path / "a.wick", *SAMPLES)
    assert stacks.having("findAddresses").percent("String.match", r"RegExp: (\w+)@(\w+)\.org") > 70
    assert stacks.having("serialize (").percent("JSON.stringify", "JsonStringif") > 70
    assert stacks.having("litter (", "Heap::CollectGarbage", "Scavenge").total > 0
    assert stacks.having("collectAll (", "Heap::CollectGarbage", "MarkCompact").total > 0
    # Many of these samples fall in a prologue or an epilogue.
    worker = stacks.having("fibonacci")
    assert worker.percent("node::worker::Worker::Run", "inWorker (features.js)", "fibonacci (features.js)") >= 98


@on_each_version("bpf")
def test_code_that_moves_and_dies_is_never_misnamed(tmp_path, version, engine):
    flags = ("--expose-gc", "--compact-on-every-full-gc", "--max-old-space-size=256")
    generations, _ = record_launched(
        engine, tmp_path / "a.wick", find_node(version), *flags, NODE_PROGRAMS / "churn.js", 1
    )
    stacks = fold(tmp_path / "a.wick", "--lines", *SAMPLES).having("made_")
    seen = set()
    for frames in stacks:
        made = [re.fullmatch(r"(\w+)_(\d+) \(made_(\d+)\.js(?::(\d+))?\)", frame) for frame in frames]
        made = [match for match in made if match]
        numbers = {int(number) for match in made for number in match.group(2, 3)}
        assert len(numbers) <= 1, frames
        levels = [("inner", "middle", "outer").index(match[1]) for match in made]
        assert levels == sorted(set(levels), reverse=True), frames
        for match, level in zip(made, levels):
            assert match[4] is None or int(match[4]) == int(match[2]) % 7 + 2 + level, frames
        seen |= numbers
    assert len(seen) > generations / 4


def check_native_only(tmp_path, node, version):
    result = record("ptrace", tmp_path / "a.wick", "-F", 999, "--", node, NODE_PROGRAMS / "split.js", 0.3)
    assert len(re.findall(rf"V8 {version}\)? is not supported", result.stderr)) == 1, result.stderr
    stacks = fold(tmp_path / "a.wick", *SAMPLES)
    assert stacks.percent(".js)") == 0
    assert stacks.having("Builtins_ArrayTimSort").percent("_start", "node::Start") > 90


@pytest.mark.matrix
def test_an_unknown_version_gives_native_stacks_and_one_warning(tmp_path):
    check_native_only(tmp_path, find_node(18), "10.2")


def test_so_does_a_build_with_another_layout(tmp_path):
    node = find_node()
    symbols = subprocess.check_output(["nm", "-D", node], text=True)
    symbol = re.search(r"^(\w+) D v8dbg_TaggedSize$", symbols, re.MULTILINE)
    if not symbol:
        pytest.skip("this Node.js keeps V8 in a library")
    headers = subprocess.check_output(["readelf", "-SW", node], text=True)
    address, offset = (int(each, 16) for each in re.search(r" \.data +\w+ +(\w+) (\w+)", headers).groups())
    changed = shutil.copy(node, tmp_path / "node")
    with open(changed, "r+b") as file:
        file.seek(int(symbol[1], 16) - address + offset)
        file.write(bytes([4]))
    check_native_only(tmp_path, changed, r"\d+\.\d+")


@on_both_engines
def test_the_http_server_example(tmp_path, engine):
    output = tmp_path / "a.wick"
    with running(find_node(), ROOT / "examples/node-table/server.js", 0) as server:
        url = server.stdout.readline().strip()
        with recording(engine, output, "-F", 999, "-p", server.pid) as recorder:
            wait_for_a_chunk(output)
            autocannon = TOOLS / "node-tools/node_modules/autocannon/autocannon.js"
            load = [find_node(), autocannon, "--connections", "4", "--amount", "200", "--timeout", "60", url]
            subprocess.run(load, check=True, capture_output=True)
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(timeout=60) == 0
        assert server.poll() is None
    stacks = fold(output, *SAMPLES)
    assert stacks.percent("[truncated") <= 2
    serving = stacks.having("uv_run")
    assert serving.percent("llhttp_", "parserOnIncoming", "handleRequest (server.js)", "buildTable (server.js)") > 25
    assert serving.having("buildTable", "renderRow", "escapeHtml", "RegExp").total > 0
    assert serving.having("buildTable", "Builtins_StringAdd").total > 0
    assert serving.having("handleRequest", "Flat").total > 0
