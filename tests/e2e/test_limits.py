"""Input near and past the stated limits, under a 1 GB cap on memory."""

import resource
import subprocess

import pytest

from support.wick import fold, wick, wick_json

CPUPROFILE = '{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}}],"startTime":0,"x":'
WRITTEN = ["wick", "folded", "pb.gz", "speedscope.json", "cpuprofile", "callgrind", "pstats"]


def capped(*arguments, **options):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))

    return wick(*arguments, preexec_fn=limit, **options)


def test_a_stack_of_100000_frames_passes_through_everything(tmp_path):
    deep = tmp_path / "deep"
    deep.write_text(";".join(f"f{n}" for n in range(100_000)) + " 7\n")
    for extension in [*WRITTEN, "html", "svg", "dot"]:
        capped("convert", deep, "-o", tmp_path / f"out.{extension}")
    for extension in WRITTEN:
        (stack,) = fold(stdin=capped("fold", tmp_path / f"out.{extension}").stdout)
        assert len(stack) == 100_000, extension
    for command in ["top"], ["explain"], ["diff", deep], ["flame", "--reverse"], ["flame", "--flamechart"]:
        capped(*command, deep)
    assert wick_json("top", deep, "--hide", "f1")["total"] == 7


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: "a;" * 1_100_000 + "a 1\n", "depth is past the limit"),
        (lambda: "x 1 1.000000: cycles:\n" + "\t1 a (b)\n" * 1_100_000 + "\n", "depth is past the limit"),
        (lambda: "a;b 1\na;" + "n" * 2_000_000 + " 1\n", "name of 2000000 bytes is past the limit"),
        (lambda: CPUPROFILE + "[" * 1_000_000, "nesting is past the limit"),
    ],
    ids=["folded depth", "perf depth", "name", "nesting"],
)
def test_input_past_a_limit_is_refused(content, words):
    assert words in capped("fold", stdin=content(), status=1).stderr


@pytest.mark.parametrize("start", ["a;b 1\na;", CPUPROFILE + '"'], ids=["a line", "whole input"])
def test_a_compression_bomb_is_refused(start):
    def packed(data):
        return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout

    bomb = packed(start.encode()) + packed(b"x" * (16 << 20)) * 200
    assert "limit" in capped("fold", stdin=bomb, status=1).stderr
