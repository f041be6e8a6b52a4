"""V8's profile formats and speedscope's, read and written."""

import json
import re
import subprocess

import pytest

from support.node import find_node
from support.wick import ROOT, TOOLS, fold, shared, wick, wick_json

SEEDS = ROOT / "tests/fuzz/seeds/formats"
SAMPLES = ("--value", "samples")


def node(number, name, **members):
    frame = {"functionName": name, "url": "" if name.startswith("(") else "file:///a%20b/app.js", "lineNumber": number}
    return {"id": number, "callFrame": frame, **members}


def cpuprofile(**members):
    nodes = [node(1, "(root)", children=[2]), node(2, "main", children=[3], hitCount=1), node(3, "work", hitCount=2)]
    return {"nodes": nodes, "startTime": 0, "endTime": 70, "samples": [3, 2, 3], "timeDeltas": [10, 10, 20], **members}


def read(document, *flags):
    return fold("-", *flags, stdin=document if isinstance(document, str) else json.dumps(document))


MAIN, WORK = ("main (app.js)",), ("main (app.js)", "work (app.js)")


def test_a_sample_lasts_until_the_next():
    assert read(cpuprofile(), "--value", "weight") == {WORK: 40000, MAIN: 20000}


def test_late_samples_are_put_in_time_order():
    late = cpuprofile(samples=[3, 3, 2], timeDeltas=[10, 30, -20])
    assert read(late, "--value", "weight") == {WORK: 40000, MAIN: 20000}


def test_file_urls_become_paths():
    rows = wick_json("top", "-", stdin=json.dumps(cpuprofile()))["rows"]
    assert {(row["kind"], row["file"]) for row in rows} == {("js", "/a b/app.js")}


BY_PARENT = [node(3, "work", parent=2), node(2, "main", parent=1), node(1, "(root)")]
LAYOUTS = {
    "parents, in any order": json.dumps(cpuprofile(nodes=BY_PARENT)),
    "hit counts alone": json.dumps({"nodes": cpuprofile()["nodes"], "startTime": 0, "endTime": 70}),
    "no times": json.dumps({"nodes": cpuprofile()["nodes"], "samples": [3, 2, 3]}),
    "keys reversed": json.dumps(dict(reversed(cpuprofile().items()))),
    "keys sorted and indented": json.dumps(cpuprofile(), sort_keys=True, indent=2),
    "a reply of the inspector": json.dumps({"id": 4, "result": {"profile": cpuprofile()}}),
    "a title": "My profile\n\n" + json.dumps(cpuprofile()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_cpuprofile_layout(layout):
    assert read(LAYOUTS[layout], *SAMPLES) == {WORK: 2, MAIN: 1}


def test_nodes_in_a_cycle_are_left_out():
    nodes = [*cpuprofile()["nodes"], node(8, "x", children=[9]), node(9, "y", children=[8])]
    result = wick("fold", "-", *SAMPLES, stdin=json.dumps(cpuprofile(nodes=nodes, samples=[3, 9, 77])))
    assert result.stdout == "main (app.js);work (app.js) 1\n"
    assert "skipped 2 samples" in result.stderr


def test_a_deep_nested_tree_needs_no_recursion():
    depth = 100_000
    opening = '{"callFrame":{"functionName":"f"},"selfSize":0,"children":['
    text = '{"head":' + opening * depth + '{"callFrame":{"functionName":"leaf"},"selfSize":7}' + "]}" * depth + "}"
    assert read(text, "--value", "weight") == {("f",) * depth + ("leaf",): 7}


def trace_events():
    def event(name, tid, time, data):
        return {"name": name, "ph": "P", "id": "0x1", "pid": 5, "tid": tid, "ts": time, "args": {"data": data}}

    return [
        event("ProfileChunk", 9, 30, {"cpuProfile": {"nodes": BY_PARENT[:1], "samples": [3, 3]}, "timeDeltas": [5, 5]}),
        {"name": "thread_name", "ph": "M", "pid": 5, "tid": 6, "args": {"name": "Renderer"}},
        event("Profile", 6, 10, {"startTime": 10}),
        event("ProfileChunk", 9, 20, {"cpuProfile": {"nodes": BY_PARENT[1:], "samples": [2]}, "timeDeltas": [5]}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"metadata": {}, "traceEvents": trace_events()}),
        json.dumps(trace_events()),
        json.dumps(trace_events())[:-1] + ",\n",
    ],
    ids=["object", "array", "array left open"],
)
def test_chrome_trace_chunks_belong_to_their_thread(text):
    result = wick("fold", "-", *SAMPLES, "--label", "thread=Renderer", stdin=text)
    assert (result.stdout, result.stderr) == ("main (app.js) 1\nmain (app.js);work (app.js) 2\n", "")


def test_a_trace_without_samples_says_so():
    assert "no CPU profile" in wick("top", "-", stdin=json.dumps(trace_events()[1:2]), status=1).stderr


@pytest.mark.parametrize(
    "name", ["v8.cpuprofile", "v8.heapprofile", "chrome-trace.json", "sampled.speedscope.json", "v8-prof.log"]
)
def test_a_cut_file_gives_whole_stacks_and_a_warning(name):
    text = (SEEDS / name).read_text().rstrip()
    whole = fold(SEEDS / name, *SAMPLES)
    partial = 0
    for length in range(len(text) - 2, 0, -7):
        result = wick("fold", "-", *SAMPLES, stdin=text[:length], status=None)
        if result.returncode or text[length - 1] == "\n" or wick_format(text[:length]) == "folded":
            assert result.returncode in (0, 1)
            continue
        partial += 1
        assert "cut" in result.stderr, text[:length]
        for line in result.stdout.splitlines():
            stack, count = line.rsplit(" ", 1)
            assert int(count) <= whole[tuple(stack.split(";"))], text[:length]
    assert partial >= 3


def wick_format(text):
    return wick_json("info", "-", stdin=text)["format"]


def test_prof_log_follows_moved_and_replaced_code():
    assert fold(SEEDS / "v8-prof.log", *SAMPLES) == {
        ("main (my app.js)", "get size (my app.js)"): 2,
        ("main (my app.js)", "a,b (other.js)"): 1,
        ("main (my app.js)", "(garbage collector)"): 1,
        ("main (my app.js)", "[libc.so.6]"): 1,
    }


def test_prof_log_agrees_with_prof_process(tmp_path):
    subprocess.run(
        [find_node(), "--prof", ROOT / "tests/programs/node/split.js", "0.4"], cwd=tmp_path, input=b"", check=True
    )
    (log,) = tmp_path.glob("isolate-*.log")
    # With no nm, --prof-process spends no time on native symbols.
    report = subprocess.run(
        [find_node(), "--prof-process", "--nm=true", log], capture_output=True, text=True, check=True
    ).stdout
    stacks = fold(log, *SAMPLES)
    assert stacks.total == int(re.search(r"\((\d+) ticks", report)[1])
    flat = report.split("[Summary]")[0]
    ticks = sum(int(count) for count in re.findall(r"^ *(\d+) .* JS: .spin ", flat, re.MULTILINE))
    # wick also gives a function the few ticks in the interpreter's handlers.
    assert 0 < ticks <= stacks.ending_in("spin (").total <= ticks + stacks.total / 20


def evented(*steps, unit="milliseconds"):
    steps = [{"type": kind, "frame": frame, "at": at} for kind, frame, at in steps]
    profile = {"type": "evented", "name": "t", "unit": unit, "startValue": 0, "endValue": 9, "events": steps}
    return {"profiles": [profile], "shared": {"frames": [{"name": "a"}, {"name": "b"}]}}


def test_evented_speedscope_leaves_out_gaps_and_closes_open_frames():
    document = evented(("O", 0, 0), ("O", 1, 1), ("C", 1, 2.5), ("C", 0, 3), ("O", 1, 7))
    assert read(document, "--value", "weight") == {("a",): 1_500_000, ("a", "b"): 1_500_000, ("b",): 2_000_000}


@pytest.mark.parametrize(
    ("steps", "message"), [([("O", 0, 0), ("C", 1, 1)], "out of order"), ([("O", 2, 0)], "no frame 2")]
)
def test_bad_speedscope_events_are_refused(steps, message):
    assert message in wick("top", "-", stdin=json.dumps(evented(*steps)), status=1).stderr


def speedscope_import(path):
    package = TOOLS / "node-tools/node_modules/speedscope"
    command = ["node", ROOT / "tests/programs/node/speedscope_import.js", package, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


FOLDED = 'main;a"b<c> 3\nmain;work;leaf 5\nmain 2\nzoo 1\n'


def test_speedscope_opens_what_wick_writes(tmp_path):
    wick("convert", "-", "-o", tmp_path / "out.speedscope.json", stdin=FOLDED)
    (profile,) = speedscope_import(tmp_path / "out.speedscope.json")
    assert profile["self"] == {'a"b<c>': 3, "leaf": 5, "main": 2, "zoo": 1}


def test_speedscope_gets_a_profile_for_each_thread(tmp_path):
    wick("convert", SEEDS / "sampled.speedscope.json", "-o", tmp_path / "out.speedscope.json")
    assert speedscope_import(tmp_path / "out.speedscope.json") == [
        {"name": "one", "unit": "nanoseconds", "self": {"work": 3e6, "main": 2e6}},
        {"name": "two", "unit": "nanoseconds", "self": {"rest": 4e6, "work": 10e6}},
    ]


def test_speedscope_opens_a_written_cpuprofile(tmp_path):
    wick("convert", "-", "-o", tmp_path / "out.cpuprofile", stdin=FOLDED)
    (profile,) = speedscope_import(tmp_path / "out.cpuprofile")
    # speedscope gives the last sample no time.
    assert profile["self"] == {'a"b<c>': 3000, "leaf": 5000, "main": 2000}


@pytest.mark.parametrize("extension", [".cpuprofile", ".speedscope.json"])
@pytest.mark.parametrize("value", ["samples", "weight"])
def test_a_real_profile_survives_being_written(tmp_path, extension, value):
    source = shared("profiles", "node-a.cpuprofile")
    wick("convert", source, "-o", tmp_path / f"out{extension}")
    assert fold(tmp_path / f"out{extension}", "--value", value) == fold(source, "--value", value)


@pytest.mark.parametrize("name", ["chrome-65.cpuprofile", "node-10.heapprofile", "evented.speedscope.json"])
def test_public_files_give_the_totals_of_speedscope(name):
    path = shared("public", "other", name)
    theirs = sum(sum(profile["self"].values()) for profile in speedscope_import(path))
    ours = fold(path, "--value", "weight").total
    # For a .cpuprofile speedscope counts microseconds, and leaves out up to two of its 29 samples at the ends.
    assert ours == (pytest.approx(1000 * theirs, rel=2 / 29) if name.endswith(".cpuprofile") else theirs)
