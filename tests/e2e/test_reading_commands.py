"""top, info and events, the selection flags, and .wick files."""

import fcntl
import os
import pty
import struct
import subprocess
import termios

import pytest

from support.wick import ROOT, WICK, events, fold, wick, wick_json

pytestmark = pytest.mark.portable
PERF = ROOT / "tests/fixtures/text/shop.perf"
RELEASED = ROOT / "tests/fixtures/wick"
STACKS = "main;parse;read 30\nmain;render 20\nmain;walk;walk;walk 50\n"


def test_top_counts_recursion_once():
    top = wick_json("top", stdin=STACKS)
    assert (top["event"], top["unit"], top["total"]) == ("cpu", "samples", 100)
    assert [(row["name"], row["self"], row["total"]) for row in top["rows"][:2]] == [("walk", 50, 50), ("read", 30, 30)]
    assert [row["name"] for row in wick_json("top", "--by", "total", "-n", 1, stdin=STACKS)["rows"]] == ["main"]


def test_percentages_use_weight_even_when_samples_are_counted():
    assert "75.0%         2" in wick("top", PERF, "--value", "samples").stdout


def on_a_terminal(columns, *arguments, **environment):
    reader, writer = pty.openpty()
    fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    subprocess.run([WICK, *arguments], stdout=writer, env={**os.environ, "TERM": "xterm", **environment}, check=True)
    os.close(writer)
    text = b""
    with pytest.raises(OSError), open(reader, "rb", buffering=0) as terminal:
        while True:
            text += terminal.read(4096)
    return text.decode()


def test_top_fits_the_terminal_and_lets_no_control_character_out(tmp_path):
    (tmp_path / "a").write_text(f"main;start{'x' * 200}end 2\nmain;\x1b]0\x07\u009b 1\n")
    lines = on_a_terminal(60, "top", tmp_path / "a", NO_COLOR="1").splitlines()
    assert max(map(len, lines)) <= 60
    assert all(line.isprintable() for line in lines)
    assert "start" in lines[2] and lines[2].endswith("end")
    assert "\x1b[1m" in on_a_terminal(60, "top", tmp_path / "a", NO_COLOR="")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--focus", "^work$"], ["Pool_2_Worker_7;work;price"]),
        (["--ignore", "price"], ["shop;main;Cart::load;read;vfs_read"]),
        (["--ignore", "price", "--hide", "read", "--hide", "main"], ["shop;Cart::load"]),
        (["--label", "tid=4101", "--group-by", "tid"], ["4101;Pool_2_Worker_7;work;price"]),
        (["--label", "tid=4101", "--label", "pid=1"], []),
        (["--since", "50ms", "--until", "0.15s"], ["Pool_2_Worker_7;work;price"]),
        (["--last", "50ms"], ["shop;main;price"]),
    ],
)
def test_selection(flags, expected, tmp_path):
    wick("convert", PERF, "-o", tmp_path / "a.wick")
    for source in PERF, tmp_path / "a.wick":
        assert [";".join(frames) for frames in fold(source, *flags)] == expected


def test_lines_are_merged_unless_asked_for():
    austin = ROOT / "tests/fixtures/text/shop.austin"
    assert len(fold(austin).ending_in("Cart.price (shop.py)")) == 1
    assert fold(austin, "--lines").ending_in("Cart.price (shop.py:13)").total == 1010000


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["-e", "alloc"], 1, "choose with -e from: cpu"),
        (["--since", "1s"], 1, "no sample times"),
        (["--since", "yesterday"], 2, "not a time"),
        (["--focus", "("], 2, "not a regular expression"),
        (["--label", "host"], 2, "KEY=VALUE"),
        (["--fokus", "a"], 2, "did you mean --focus"),
        (["absent.wick"], 1, "absent.wick: No such file"),
    ],
)
def test_mistakes_get_one_clear_line(flags, status, words):
    message = wick("top", *flags, stdin=STACKS, status=status).stderr
    assert words in message and message.count("\n") == 1


def test_unlike_units_are_never_added(tmp_path):
    (tmp_path / "a.folded").write_text(STACKS)
    result = wick("fold", PERF, tmp_path / "a.folded")
    assert "cannot be added" in result.stderr
    assert "walk" not in result.stdout


def test_a_folder_merges_its_profiles(tmp_path):
    for name, text in {"a": STACKS, "b": STACKS, "README": "Two runs.\n"}.items():
        (tmp_path / name).write_text(text)
    assert fold(tmp_path).total == 200


@pytest.fixture
def chunks(tmp_path):
    return [
        (wick("convert", "-o", tmp_path / "c.wick", stdin=text), (tmp_path / "c.wick").read_bytes())[1]
        for text in ("a;b 1\n", "a;c 10\n", "a;d 100\n")
    ]


def test_joined_files_merge_and_a_chunk_counts_once(chunks):
    assert fold(stdin=b"".join(chunks + chunks)).total == 111


def test_a_torn_or_damaged_chunk_costs_only_itself(chunks):
    first, second, third = chunks
    flipped = second[:-3] + bytes([second[-3] ^ 1]) + second[-2:]
    for middle in second[:10], second[:70], flipped:
        for content, total in (first + middle + third, 101), (first + middle, 1):
            result = wick("fold", stdin=content)
            assert fold(stdin=result.stdout).total == total
            assert "chunk 2" in result.stderr


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.wick")), ids=lambda path: path.name)
def test_a_file_of_each_format_version_opens_whole(path):
    info = wick_json("info", path)
    assert info["engine"] and info["duration_s"] > 0
    folded = "".join(wick("fold", path, "-e", kind, "--lines").stdout for kind in sorted(info["kinds"]))
    assert folded == path.with_suffix(".folded").read_text()
    assert wick("events", path, "--json").stdout == path.with_suffix(".events").read_text()


def test_times_may_be_absolute_or_of_the_day():
    path = RELEASED / "version-1.wick"
    last = events(path)[-1]
    assert last in events(path, "--since", last["time"])
    assert last not in events(path, "--until", last["time"])
    time_of_day = last["time"][11:-1]
    in_utc = wick("events", path, "--since", time_of_day, env={**os.environ, "TZ": "UTC"}).stdout
    assert len(in_utc.splitlines()) == len(events(path, "--since", last["time"])) < len(events(path))
    assert {event["type"] for event in events(path, "--type", "exit")} == {"exit"}


def test_color_names_a_palette_as_in_flamegraph_pl():
    def draw(*flags, status=0):
        return wick("flame", *flags, stdin=STACKS, status=status).stdout

    assert draw("--color=io") == draw("--colors=io") != draw()
    draw("--color=mauve", status=2)


def test_a_json_profile_without_samples_or_with_a_second_one_says_so():
    nodes = '{"nodes": [{"id": 1, "callFrame": {"functionName": "f"}}], '
    assert "no samples" in wick("top", stdin=nodes + '"samples": []}', status=1).stderr
    assert "second JSON document" in wick("top", stdin=(nodes + '"samples": [1]}\n') * 2).stderr


def test_counts_add_up_across_units():
    alone = fold(PERF, "--value", "samples")
    for sources in (PERF, "-"), ("-", PERF):
        assert fold(*sources, "--value", "samples", stdin="idle 0.5\n") == {**alone, ("idle",): 0.5}


def test_a_date_cannot_select_from_a_profile_without_one():
    assert "time of day" in wick("fold", PERF, "--since", "2026-01-31T03:00:00Z").stderr
