"""The line-based formats, clean and as people's tools leave them."""

import gzip
import hashlib
import subprocess

import pytest

from support.wick import ROOT, fold, wick, wick_json

pytestmark = pytest.mark.portable
FIXTURES = ROOT / "tests" / "fixtures" / "text"
PERF = (FIXTURES / "shop.perf").read_text()

EXPECTED = {
    "shop.perf": "Pool_2_Worker_7;work;price 1000000\nshop;main;Cart::load;read;vfs_read 1000000\n"
    "shop;main;price 2000000\n",
    "shop.folded": "shop;main;load;read_[k] 2\nshop;main;price 5\nshop;main;tax rate 2 3\n",
    "shop.dtrace": "shop`main;shop`Cart::load;libc.so.1`read 4\nshop`main;shop`price 6\n",
    "shop.stap": "ksys_read;vfs_read 7\nmain;price 3\n",
    "shop.bpftrace": "shop;main;price 6\nshop;main;read;entry_SYSCALL_64_after_hwframe;vfs_read 4\n",
    "shop.austin": "<module> (shop.py);Cart.price (shop.py) 2013000\nwork (shop.py);[garbage collector] 990000\n",
    "shop.callgrind": "main 10\nmain;load 100\nmain;load;price 300\nmain;price 100\n",
}

SAVINGS = {
    "clean": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in two members": lambda text: gzip.compress(text[:40].encode()) + gzip.compress(text[40:].encode()),
    "zstd": lambda text: subprocess.run(["zstd"], input=text.encode(), capture_output=True, check=True).stdout,
    "blank lines above": lambda text: f"\n\n{text}".encode(),
    "title": lambda text: f"Profile of the shop\n\n{text}".encode(),
    "title that ends in a number": lambda text: f"Shop, run 3\n{text}".encode(),
    "title with semicolons": lambda text: f"Shop; final; 2024\n\n{text}".encode(),
    "indented title": lambda text: f"    The shop\n\n{text}".encode(),
    "no last line feed": lambda text: text.rstrip("\n").encode(),
    "blanks at line ends": lambda text: text.replace("\n", "  \n").encode(),
    "tabs as spaces": lambda text: text.expandtabs().encode(),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_reads_the_same_however_it_was_saved(name):
    text = (FIXTURES / name).read_text()
    results = {how: wick("fold", stdin=save(text), status=None).stdout for how, save in SAVINGS.items()}
    assert results == dict.fromkeys(SAVINGS, EXPECTED[name])


@pytest.mark.parametrize("name", ["shop.perf", "shop.dtrace", "shop.stap", "shop.bpftrace"])
def test_a_cut_file_gives_whole_stacks_and_a_warning(name):
    lines = (FIXTURES / name).read_text().rstrip().split("\n")
    result = wick("fold", stdin="\n".join(lines[:-1]) + "\n" + lines[-1][:1].strip("0123456789"))
    assert "cut" in result.stderr
    assert set(result.stdout.splitlines()) < set(EXPECTED[name].splitlines())


def test_no_cut_of_perf_text_makes_a_false_stack():
    whole = set(fold(stdin=PERF))
    text = PERF + PERF[PERF.index("shop  4100") :]
    for length in range(len(PERF), len(text), 11):
        assert set(fold(stdin=text[:length])) == whole, repr(text[length - 40 : length])


@pytest.mark.parametrize(
    "last", ["cycles", "cycles:\n\t1a00 lea", "cycles:\n\t1a00 f(int)", "cycles:\n\t1a00 f (/a)\n\t"]
)
def test_perf_text_that_is_cut_in_its_first_record_is_refused(last):
    assert "cut" in wick("fold", stdin=f"app 7 1.000000: 5 {last}", status=1).stderr


@pytest.mark.parametrize(("outermost", "is_whole"), [("main", True), ("start_thread", True), ("parse", False)])
def test_a_last_perf_record_needs_no_blank_line_but_a_root(outermost, is_whole):
    record = "app 7 1.000000: cycles:\n\t1a00 read (/a)\n\t1b00 {} (/a)\n"
    result = wick("fold", stdin=record.format("main") + "\n" + record.format(outermost))
    assert fold(stdin=result.stdout).total == 1 + is_whole
    assert ("cut" in result.stderr) != is_whole


@pytest.mark.parametrize("name", ["shop.folded", "shop.dtrace", "shop.austin"])
def test_a_count_that_may_be_cut_is_pointed_out(name):
    text = (FIXTURES / name).read_text()
    assert wick("fold", stdin=text).stderr == ""
    assert "no line break" in wick("fold", stdin=text.rstrip()).stderr


@pytest.mark.parametrize(
    "text",
    [
        "(garbage collector) 3\nmain;f 2\n",
        "<module> (a.py:3) 5\n<module> (a.py:4);f (a.py:1) 2\n",
        "Socket Thread 3\nWeb Content;f 2\n",
        "idle 3\n\nmain;f 2\n\nmain;g 1\n",
        "".join(f"libc`f{n} 3\n" for n in range(9)),
    ],
)
def test_a_stack_of_one_frame_is_no_title(text):
    result = wick("fold", stdin=text)
    assert (result.stdout, result.stderr) == (text.replace("\n\n", "\n"), "")


@pytest.mark.parametrize("thread", ["job 1.5: run", "# 2"])
def test_a_thread_name_that_looks_like_a_time_or_a_comment(thread):
    text = f"{thread} 7 1.000000: 5 cycles:\n\t1a00 f (/a)\n\n"
    assert fold(stdin=text) == {(thread.replace(" ", "_"), "f"): 5}


def test_a_cut_gzip_file_gives_its_whole_lines():
    packed = gzip.compress("".join(f"main;f{n * 7919} 1000\n" for n in range(5000)).encode())
    result = wick("fold", stdin=packed[: len(packed) // 2])
    assert "cut" in result.stderr
    assert {line.split()[1] for line in result.stdout.splitlines()} == {"1000"}


def test_a_large_compressed_file_reads_whole_cut_or_damaged(tmp_path):
    lines = (f"main;{hashlib.sha256(bytes(str(n), 'ascii')).hexdigest()} 2\n" for n in range(50_000))
    packed = gzip.compress("".join(lines).encode(), 1)
    assert len(packed) > 1.5e6
    path = tmp_path / "large.gz"
    path.write_bytes(packed)
    assert wick_json("info", path)["kinds"]["cpu"]["samples"] == 100_000
    path.write_bytes(packed[:-1000])
    assert "cut" in wick("info", path).stderr
    path.write_bytes(packed[:-8] + bytes(8))
    assert "damaged gzip" in wick("info", path, status=1).stderr


def test_unreadable_lines_are_counted():
    result = wick("fold", stdin="a;b 1\noops\na;c 2\na;d x\na;e 3\n")
    assert "2 unreadable lines, the first at line 2" in result.stderr
    assert result.stdout == "a;b 1\na;c 2\na;e 3\n"
    noisy = PERF.replace("\nshop  4100/4100  [000]   812.3", "\nWarning: 3 lost\n\nshop  4100/4100  [000]   812.3")
    result = wick("fold", stdin=noisy)
    assert "1 unreadable line, line 15" in result.stderr
    assert result.stdout == EXPECTED["shop.perf"]


@pytest.mark.parametrize(("content", "word"), [("", "empty"), (" \n\n", "empty"), ("Dear all,\nhello.\n", "unknown")])
def test_what_is_no_profile_is_refused(content, word):
    assert word in wick("fold", stdin=content, status=1).stderr


def test_names_that_are_not_utf8_stay_apart():
    assert wick("fold", stdin=b"a;caf\xe9 1\na;caf\xe8 2\n").stdout == "a;cafè 2\na;café 1\n"


def test_counts_are_exact_to_64_bits_and_in_fractions():
    text = "a 18446744073709551615\nb 9007199254740993\nc 0.1\nc 0.2\n"
    assert wick("fold", stdin=text).stdout == "a 18446744073709551615\nb 9007199254740993\nc 0.3\n"


def test_fold_sorts_by_bytes():
    lines = ["a 1", "a.b 1", "a;c 1", "a (x.py);d 1", "ab;c 1", "a;c;d 1"]
    assert wick("fold", stdin="\n".join(lines)).stdout.splitlines() == sorted(lines)


def test_two_columns_are_told_from_names_that_end_in_digits():
    differential = "main;a 10 4\nmain;b 0 7\n"
    assert fold(stdin=differential) == {("main", "a"): 4, ("main", "b"): 7}
    assert fold("-e", "before", stdin=differential) == {("main", "a"): 10}
    assert fold(stdin="main;worker 1 4\nmain;worker 2 7\n") == {("main", "worker 1"): 4, ("main", "worker 2"): 7}


@pytest.mark.parametrize(
    ("flag", "stack"),
    [
        ("--pid", "shop-4100;main;Cart::load;read;vfs_read"),
        ("--tid", "shop-4100/4100;main;Cart::load;read;vfs_read"),
        ("--kernel", "shop;main;Cart::load;read;vfs_read_[k]"),
        ("--event-filter=cpu-clock", "shop;main;Cart::load;read;vfs_read"),
    ],
)
def test_stackcollapse_flags(flag, stack):
    assert f"{stack} 1000000\n" in wick("fold", flag, stdin=PERF).stdout


@pytest.mark.parametrize(
    ("row", "flags", "name"),
    [
        ("[unknown] (/usr/lib/libz.so.1)", [], "[libz.so.1]"),
        ("[unknown] (/usr/lib/libz.so.1)", ["--addrs"], "[libz.so.1 <1a00>]"),
        ("[unknown] ([unknown])", ["--all"], "[unknown]"),
        ("net/http.(*conn).serve+0x5 (/srv/my app (2)/bin (deleted))", [], "net/http.(*conn).serve"),
        ("ns::f(int)::{lambda(int)#1}::operator()(int) const+0x5 (/a)", [], "ns::f::{lambda(int)#1}::operator()"),
        ("operator<<(std::ostream&, A<int> const&)+0x5 (/a)", [], "operator<<"),
        ("decltype(auto) ns::call<F>(F) const &+0x5 (/a)", [], "decltype(auto) ns::call<F>"),
        ("JS:*render /app/(shop)/page.js:1:9 (/tmp/perf-7.map)", [], "JS:*render /app/(shop)/page.js:1:9"),
        ("La/B;::f->La/C;::g (/tmp/perf-7.map)", ["--jit"], "a/B:::f_[j];a/C:::g_[i]"),
    ],
)
def test_perf_symbols(row, flags, name):
    assert wick("fold", *flags, stdin=f"app 7 1.000000: cycles:\n\t1a00 {row}\n\n").stdout == f"app;{name} 1\n"


def test_a_perf_record_without_a_stack_still_counts():
    text = "app 7 1.000001: cycles:\n\napp 7 1.000002: cycles:\n\t1a00 f (/a)\n\n"
    assert fold(stdin=text) == {("app",): 1, ("app", "f"): 1}


@pytest.mark.parametrize(
    ("fields", "value"),
    [("", 1), (" 4100", 1), ("    7/7     [001]", 1), (" 4100 cpu-clock:", 1), (" 4100     250000 cycles:u:", 250000)],
)
@pytest.mark.parametrize("ending", [" \n", "\r\n"])
def test_perf_text_with_neither_times_nor_frames(fields, value, ending):
    text = "".join(f"{thread:>16}{fields}{ending}" for thread in ["shop", "dd", "Web Content", "cc1", "dd"])
    result = wick("fold", stdin=text)
    assert result.stdout == f"Web_Content {value}\ncc1 {value}\ndd {2 * value}\nshop {value}\n"
    assert result.stderr == ""


def test_the_portable_scanner_agrees(monkeypatch):
    text = PERF * 500
    fast = fold(stdin=text)
    monkeypatch.setenv("WICK_PORTABLE", "1")
    assert fold(stdin=text) == fast
    assert fast.total == 500 * 4000000


def test_call_edges_are_said_to_be_estimates():
    source = FIXTURES / "shop.callgrind"
    assert "estimated" in wick("top", source).stderr
    assert wick_json("top", source, "-e", "Dr")["total"] == 5


def test_a_cycle_of_calls_keeps_self_values_and_the_root():
    calls = "fn=b\n1 7\ncfn=a\ncalls=1 1\n1 5\nfn=a\n1 11\ncfn=b\ncalls=1 1\n1 12\n"
    text = f"events: Ir\n{calls}fn=main\n1 1\ncfn=a\ncalls=1 1\n1 18\n"
    assert fold(stdin=text) == {("main",): 1, ("main", "a"): 11, ("main", "a", "b"): 7}
