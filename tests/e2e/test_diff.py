"""`wick diff` and `wick explain` as commands. The rules themselves are tested in tests/unit/test_explain.c."""

import random
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.wick import shared, wick, wick_json

pytestmark = pytest.mark.portable


@pytest.fixture
def save(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def pair(save):
    before = save("before.folded", "main;parse 1000\nmain;gone 500\nmain;same 2000\nmain;tiny 2\n")
    return before, save("after.folded", "main;parse 1700\nmain;fresh 100\nmain;same 2060\nmain;tiny 6\n")


@pytest.fixture
def incident(save):
    """Twenty seconds of perf samples: `serve` throughout, and `rebuild` in a second process for the last five."""

    def sample(task, tick, leaf):
        return f"{task} {100 + tick / 50:.6f}: 20000000 cpu-clock:\n\t2 {leaf}+0x1 (/app)\n\t1 main+0x1 (/app)\n\n"

    ticks = (sample("shop 1", n, "serve") + (sample("cron 2", n, "rebuild") if n >= 750 else "") for n in range(1000))
    return save("incident.perf", "".join(ticks))


def rows(*arguments):
    return [
        (row["name"], row["before"], row["after"], row["significant"]) for row in wick_json("diff", *arguments)["rows"]
    ]


def significant(*arguments):
    return [name for name, _, _, is_significant in rows(*arguments) if is_significant]


def test_rows_are_self_values_with_the_largest_change_first(pair):
    assert rows(*pair) == [
        ("parse", 1000, 1700, True),
        ("gone", 500, 0, True),
        ("fresh", 0, 100, True),
        ("same", 2000, 2060, False),
        ("tiny", 2, 6, False),
    ]
    table = [line.split() for line in wick("diff", *pair).stdout.splitlines()[2:]]
    assert table[0] == ["1,000", "1,700", "+700", "+70%", "parse"]
    assert table[3] == ["2,000", "2,060", "+60", "noise", "same"]


def test_normalize_compares_shares(save):
    short, long = save("short.folded", "a 300\nb 700\n"), save("long.folded", "a 900\nb 2100\n")
    assert significant(short, long) == ["b", "a"]
    assert sorted(rows(short, long, "--normalize")) == [("a", 900, 900, False), ("b", 2100, 2100, False)]


def test_fail_above_trips_only_on_a_significant_rise_past_the_limit(pair, save):
    assert "parse rose by 700" in wick("diff", *pair, "--fail-above", "19", status=3).stderr
    wick("diff", *pair, "--fail-above", "21")
    wick("diff", save("a.folded", "f 4\n"), save("b.folded", "f 9\n"), "--fail-above", "0")
    wick("diff", save("a.folded", "f 900\n"), save("b.folded", "f 90\n"), "--fail-above", "0")


def test_sampling_noise_alone_seldom_raises_an_alarm(save):
    chance = random.Random(1)
    names = [f"main;f{rank}" for rank in range(300)]

    def sampled(name):
        counts = Counter(chance.choices(names, [1 / (rank + 1) for rank in range(300)], k=20000))
        return save(name, "".join(f"{stack} {count}\n" for stack, count in counts.items()))

    assert sum(bool(significant(sampled("a.folded"), sampled("b.folded"))) for _ in range(40)) <= 1


def test_two_ranges_of_one_source(incident):
    expected = [("rebuild", 0, 5e9, True), ("serve", 5e9, 5e9, False)]
    assert rows(incident, "--since", "15s", "--before-since", "0s", "--before-until", "5s") == expected
    assert significant(incident, "--last", "5s") == ["rebuild"]
    assert "--normalize" in wick("diff", incident, "--since", "15s", "--before-until", "15s").stderr


def test_two_values_of_a_label(incident):
    found = rows(incident, "--before-label", "process=shop", "--label", "process=cron")
    assert found == [("serve", 20e9, 0, True), ("rebuild", 0, 5e9, True)]


def test_a_selection_may_match_only_one_side(pair):
    assert rows(*pair, "--focus", "fresh") == [("fresh", 0, 100, True)]
    assert rows(*pair, "--focus", "gone") == [("gone", 500, 0, True)]
    assert "either side" in wick("diff", *pair, "--focus", "nothing", status=1).stderr


def test_unlike_units_are_not_compared(pair, incident):
    assert "--value samples" in wick("diff", pair[0], incident, status=1).stderr
    assert ("serve", 0, 1000, True) in rows(pair[0], incident, "--value", "samples")


def test_exact_counts_have_no_sampling_noise(save):
    def counted(name, cost):
        return save(name, f"# callgrind format\nevents: Ir\n\nfn=parse\n1 {cost}\n\nfn=rest\n1 90000\n")

    assert significant(counted("a.callgrind", 1000), counted("b.callgrind", 1100)) == ["parse"]


def test_usage_errors(pair):
    assert "BEFORE and AFTER" in wick("diff", pair[0], status=2).stderr
    assert "BEFORE and AFTER" in wick("diff", status=2).stderr
    assert ".html or .svg" in wick("diff", *pair, "-o", "out.png", status=2).stderr
    assert "pipe" in wick("diff", "-", "-", stdin="a 1\n", status=2).stderr


def test_svg_shows_vanished_code(pair, tmp_path):
    wick("diff", *pair, "-o", tmp_path / "diff.svg")
    titles = [title.text for title in ElementTree.parse(tmp_path / "diff.svg").iterfind(".//{*}title")]
    assert {"gone", "fresh", "parse"} <= {title.split()[0] for title in titles}


def test_control_characters_never_reach_the_terminal(save):
    before, after = save("a.folded", "main 1\n"), save("b.folded", "main;\x1b[2J\x07bell 900\n")
    for result in wick("explain", after), wick("diff", before, after, "--fail-above", "1", status=3):
        assert "bell" in result.stdout
        assert not {"\x1b", "\x07"} & set(result.stdout + result.stderr)


def findings(*arguments):
    return {finding["id"]: finding for finding in wick_json("explain", *arguments)["findings"]}


def test_explain_says_what_is_new_in_a_range(incident):
    new = findings(incident, "--since", "15s")["new-in-range"]
    assert (new["frame"], new["share"]) == ("rebuild", pytest.approx(0.5, abs=0.01))
    assert "new-in-range" not in findings(incident, "--since", "5s", "--until", "10s")
    assert "new-in-range" not in findings(incident, "--since", "0s")


@pytest.mark.parametrize(
    "name, expected",
    [
        ("asprof-a.jfr", {"gc-pressure": "Boxing.fill", "boxing": "java.lang.Integer"}),
        ("jdk17-a.jfr", {"gc-pressure": "Boxing.fill"}),
        ("node-a.cpuprofile", {"gc-pressure": "(garbage collector)"}),
        ("go-cpu-a.pb.gz", {}),
    ],
)
def test_explain_reads_other_profilers_files(name, expected):
    found = findings(shared("profiles", name))
    first, widest = next(iter(found.values())), wick_json("top", shared("profiles", name))["rows"][0]
    assert (first["id"], first["frame"]) == ("hottest-leaf", widest["name"])
    assert {key: found[key]["frame"] for key in expected} == expected
    assert expected or list(found) == ["hottest-leaf"]


def test_explain_finds_blocked_threads_in_a_thread_dump():
    assert findings(shared("profiles", "jstack-a.txt"))["lock-contention"]["frame"] == "Locks.critical"
