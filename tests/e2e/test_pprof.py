"""pprof in both directions, checked against `go tool pprof`."""

import gzip
import re
import subprocess

import pytest

from support.pprof import MAIN, STRINGS, message, pprof, sample
from support.wick import fold, shared, wick, wick_json

pytestmark = pytest.mark.portable


def go_top(path, *flags):
    """Each function's flat and cumulative values."""
    command = ["go", "tool", "pprof", "-top", "-nodefraction=0", "-nodecount=100000", "-symbolize=none", *flags, path]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", text, re.M)
    assert rows, text
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def wick_top(path, *flags):
    return {row["name"]: (row["self"], row["total"]) for row in wick_json("top", path, "-n", 100000, *flags)["rows"]}


@pytest.mark.parametrize(
    ("file", "ours", "theirs"),
    [
        ("go-cpu-a.pb.gz", [], ["-unit=ns"]),
        ("go-cpu-a.pb.gz", ["--value", "samples"], ["-sample_index=samples"]),
        ("go-heap-a.pb.gz", [], ["-unit=B"]),
        ("go-heap-a.pb.gz", ["-e", "alloc"], ["-sample_index=alloc_space", "-unit=B"]),
        ("go-heap-a.pb.gz", ["-e", "alloc_objects"], ["-sample_index=alloc_objects"]),
    ],
)
def test_reads_the_same_numbers_as_go(file, ours, theirs):
    path = shared("profiles", file)
    assert wick_top(path, *ours) == go_top(path, *theirs)


def test_go_reads_every_kind_that_wick_writes(tmp_path):
    source, written = shared("profiles", "asprof-a.jfr"), tmp_path / "out.pb.gz"
    wick("convert", source, "-o", written)
    assert go_top(written, "-unit=ns") == wick_top(source)
    assert go_top(written, "-sample_index=alloc_space", "-unit=B") == wick_top(source, "-e", "alloc")
    for selection in ["-e", "cpu", "--value", "samples", "--lines"], ["-e", "alloc", "--group-by", "thread"]:
        assert fold(written, "--hide", "^$", *selection).total == fold(source, *selection).total
    assert fold(written, "--group-by", "thread") == fold(source, "--group-by", "thread")


def test_names_and_large_counts_survive_a_round_trip(tmp_path):
    folded = 'app;Slot<int>::fire(int);tally (ledger.py) 9007199254740993\napp;é "quoted";[truncated: depth] 2\n'
    wick("convert", "-", "-o", tmp_path / "out.pb.gz", stdin=folded)
    assert fold(tmp_path / "out.pb.gz") == fold("-", stdin=folded)
    assert "Slot<int>::fire(int)" in go_top(tmp_path / "out.pb.gz")


def test_any_order_of_fields_sparse_ids_labels_and_bare_addresses():
    data = pprof(
        sample([6000, 5000], [2, 20], (3, message((1, 9), (2, 10)))),
        sample([42, 5000], [1, 10]),
        sample([], [4, 40]),
        (4, message((1, 42), (2, 3), (3, 0x7010))),
        (3, message((1, 3), (2, 0x7000), (4, 0x200), (5, 8))),
        (99, b"a field from the future"),
    )
    assert fold("-", "--value=weight", stdin=data) == {
        ("main", "work"): 20,
        ("main", "lib.so+0x210"): 10,
        ("[unknown]",): 40,
    }
    assert fold("-", "--value=samples", "--label=zone=eu", stdin=gzip.compress(data)) == {("main", "work"): 2}


def test_drop_frames_as_go_does(tmp_path):
    path = tmp_path / "dropping.pb"
    path.write_bytes(pprof(sample([6000, 7000, 5000], [1, 10]), sample([6000, 7000], [1, 5]), (7, 11)))
    assert fold(path, "--value=weight") == {("main",): 10, ("malloc", "work"): 5}
    assert wick_top(path) == go_top(path, "-unit=ns")


def test_a_weight_before_its_counter_in_other_units():
    data = pprof(sample([5000], [3, 7]), types=[(3, 12), (1, 2)], strings=[*STRINGS, "milliseconds"])
    kind = wick_json("info", "-", stdin=data)["kinds"]["cpu"]
    assert (kind["samples"], kind["weight"], kind["unit"]) == (7, 3_000_000, "nanoseconds")


def test_negative_values_are_left_out_with_a_warning():
    result = wick("fold", "--value=weight", stdin=pprof(sample([5000], [1, 10]), sample([6000], [-1, -10])))
    assert (result.stdout, "1 negative" in result.stderr) == ("main 10\n", True)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (pprof(sample([5000], [1, 10]))[:-3], "cut short"),
        (pprof(sample([1], [1, 10])), "location 1"),
        (pprof(sample([5000], [1])), "1 values"),
        (pprof(sample([5000], [1, 10]), strings=STRINGS[:6]), "string table"),
        (pprof(sample([5000], [1, 10])) * 2, "cat"),
        (pprof((4, message((1, 1), *[(4, message((1, MAIN)))] * 2000)), *[sample([1] * 400, [1, 1])] * 9), "limit"),
    ],
    ids=["cut", "location", "values", "strings", "joined", "inlining"],
)
def test_a_broken_file_is_one_clear_error(data, reason):
    result = wick("fold", stdin=data, status=1)
    assert (result.stdout, reason in result.stderr) == ("", True), result.stderr


def test_a_cut_file_is_read_whole_or_refused():
    data = pprof(sample([5000], [1, 10]))
    packed = gzip.compress(data, 0)
    for lost in range(9, 60, 10):
        assert "no part of it can be read" in wick("fold", stdin=packed[:-lost], status=1).stderr
    result = wick("fold", stdin=packed[:-4])
    assert (result.stdout, "cut short" in result.stderr) == (wick("fold", stdin=data).stdout, True)
