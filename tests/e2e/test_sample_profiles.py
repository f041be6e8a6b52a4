"""Other profilers' real output, and the faults reported against other tools, from the folder beside the checkout."""

import csv
import gzip
import json
import xml.etree.ElementTree as ElementTree
from collections import Counter

import pytest

from support.wick import ROOT, Stacks, fold, shared, wick

pytestmark = pytest.mark.portable
SHARED = ROOT.parent / "shared"


def names(folder, pattern):
    """With no files there is still one test, which skips and says why."""
    return sorted(path.name for path in (SHARED / folder).glob(pattern)) or ["absent"]


def truth_rows():
    path = SHARED / "profiles" / "truth.tsv"
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t")) if path.exists() else []
    return [pytest.param(row, id=f"{row['file']}-{row['event']}") for row in rows] or [{"file": "absent"}]


@pytest.mark.parametrize("row", truth_rows())
def test_numbers_are_those_of_the_files_own_tool(row, tmp_path):
    source = shared("profiles", row["file"])
    wick("convert", source, "-o", tmp_path / "trip.wick")
    flags = ["--value", row["value"]] + ([] if row["event"] == "-" else ["-e", row["event"]])
    # pstats holds seconds as floats, and each function's are rounded to a nanosecond.
    slack = 100 if row["file"].endswith(".pstats") else 0
    for path in source, tmp_path / "trip.wick":
        stacks = fold(path, *flags)
        assert stacks.total == pytest.approx(int(row["total"]), abs=slack)
        assert stacks.ending_in(row["leaf"]).total == pytest.approx(int(row["its_self"]), abs=slack)


@pytest.mark.parametrize("name", names("cases", "*.expect"))
def test_reported_faults(name, tmp_path):
    expected = json.loads(shared("cases", name).read_text())
    (source,) = (path for path in shared("cases").glob(name.replace(".expect", ".*")) if path.name != name)
    if "refuse" in expected:
        assert expected["refuse"] in wick("fold", source, status=1).stderr
        return
    result = wick("fold", source, "--value", "samples")
    assert "warning" not in result.stderr
    stacks = Stacks.parse(result.stdout)
    assert stacks.total == expected["total"]
    root = 1 if source.suffix == ".perf" else 0
    for stack in expected["stacks"]:
        wanted = stack["frames"]
        matching = stacks.having(*wanted).where(lambda frames, wanted=wanted: len(frames) == root + len(wanted))
        assert matching.total == stack["value"], expected["why"]
    assert fold(stdin=result.stdout) == stacks
    ElementTree.fromstring(wick("flame", source).stdout)


def without_the_scripts_faults(stacks):
    """stackcollapse-perf.pl takes the vDSO for the kernel, and names a frame without a symbol " "."""
    merged = Counter()
    for frames, value in stacks.items():
        merged[tuple(frame.removesuffix("_[k]") if "vdso" in frame else frame for frame in frames if frame != " ")] += (
            value
        )
    return merged


@pytest.mark.parametrize("name", names("public/perf", "*.folded.gz"))
def test_perf_text_folds_as_flamegraph_published(name):
    published = gzip.decompress(shared("public", "perf", name).read_bytes()).decode()
    stem, flag = name.removesuffix(".folded.gz").rsplit(".", 1)
    text = gzip.decompress(shared("public", "perf", f"{stem}.txt.gz").read_bytes()).decode()
    # The script also loses a last record that has no blank line after it.
    text = text[: text.rindex("\n\n") + 2]
    text = "".join(line for line in text.splitlines(True) if not (line[0] == "\t" and line.split()[1][0] == "("))
    ours = fold(f"--{flag}", stdin=text)
    assert without_the_scripts_faults(ours) == without_the_scripts_faults(Stacks.parse(published))


@pytest.mark.parametrize("name", names("public/dtrace", "*.txt"))
def test_dtrace_folds_as_inferno_published(name):
    source = shared("public", "dtrace", name)
    assert fold(source) == Stacks.parse(source.with_suffix(".folded").read_text())


@pytest.mark.parametrize("name", names("public/other", "*"))
def test_other_projects_files_open_without_a_warning(name):
    result = wick("fold", shared("public", "other", name))
    assert Stacks.parse(result.stdout).total > 0
    assert "warning" not in result.stderr
