"""What wick writes, read by the real consumers; and writes that fail."""

import cProfile
import os
import pstats
import re
import resource
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from support.wick import ROOT, WICK, fold, wick, wick_json

pytestmark = pytest.mark.portable
STACKS = "main;parse;read 30\nmain;render;read 10\nmain;render 20\nmain;walk;walk;walk 40\n"
HOSTILE = 'main;<b>&#60"x"\\N</script>]]>\x1b[2J 5\n'
SVG = "{http://www.w3.org/2000/svg}"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_callgrind_annotate_reads_self_and_total(tmp_path):
    wick("convert", "-o", tmp_path / "a.callgrind", stdin=STACKS)
    for inclusive, expected in (
        ("no", {"read": 40, "render": 20, "walk": 40}),
        ("yes", {"main": 100, "read": 40, "render": 30, "parse": 30, "walk": 40}),
    ):
        report = output_of("callgrind_annotate", f"--inclusive={inclusive}", "--auto=no", tmp_path / "a.callgrind")
        assert {name: int(cost) for cost, name in re.findall(r"(\d+) \(.*\?\?\?:(\w+)", report)} == expected
    assert fold(tmp_path / "a.callgrind").ending_in("read") == fold(stdin=STACKS).ending_in("read")


def test_pythons_pstats_reads_seconds_and_callers(tmp_path):
    wick("convert", ROOT / "tests/fixtures/text/shop.perf", "-o", tmp_path / "a.pstats")
    stats = pstats.Stats(str(tmp_path / "a.pstats"))
    assert stats.total_tt == pytest.approx(0.004)
    (price,) = (entry for key, entry in stats.stats.items() if key[2] == "price")
    assert {key[2]: call[3] for key, call in price[4].items()} == pytest.approx({"main": 0.002, "work": 0.001})


def test_a_real_cprofile_file_keeps_its_self_times(tmp_path):
    path = tmp_path / "a.pstats"
    cProfile.run("import json; [json.loads(json.dumps({'a': [n]})) for n in range(2000)]", str(path))
    stats = pstats.Stats(str(path))
    top = wick_json("top", path)
    assert top["total"] == pytest.approx(stats.total_tt * 1e9, abs=1000)
    (encode,) = (entry for key, entry in stats.stats.items() if key[2] == "iterencode")
    assert [row["self"] for row in top["rows"] if row["name"] == "iterencode (encoder.py)"] == [
        pytest.approx(encode[2] * 1e9, abs=1)
    ]
    assert "cut" in wick("top", stdin=path.read_bytes()[:-200]).stderr


def test_dot_draws_a_pruned_graph_in_which_names_stay_text(tmp_path):
    crowd = "".join(f"main;f{n} 0.001\n" for n in range(1000))
    wick("convert", "-o", tmp_path / "a.dot", stdin=STACKS + HOSTILE + crowd)
    drawing = ElementTree.fromstring(output_of("dot", "-Tsvg", tmp_path / "a.dot"))
    texts = [text.text for text in drawing.iter(f"{SVG}text")]
    assert '<b>&#60"x"\\N</script>]]>\ufffd[2J' in texts
    assert "walk" in texts
    assert "f7" not in texts


def boxes(*flags, stdin=STACKS, **options):
    """Each frame of the SVG as (tooltip, attributes of its rectangle)."""
    drawing = ElementTree.fromstring(wick("flame", *flags, stdin=stdin, **options).stdout)
    return [(group[0].text, group[1].attrib) for group in drawing.find(f"{SVG}g")]


def test_svg_has_true_widths_and_the_same_bytes_each_time():
    drawn = dict(boxes("--width", 1020))
    assert float(drawn["all (100 samples, 100%)"]["width"]) == 1000
    assert (drawn["render (30 samples, 30.00%)"]["x"], drawn["render (30 samples, 30.00%)"]["width"]) == ("310", "300")
    shuffled = "".join(reversed(STACKS.splitlines(True)))
    assert wick("flame", stdin=STACKS).stdout == wick("flame", stdin=shuffled).stdout


def test_svg_keeps_users_text_as_text():
    text = '"<i>--&'
    flags = [f"--{name}={text}" for name in ("title", "subtitle", "notes", "fonttype", "countname", "nametype")]
    drawing = ElementTree.fromstring(wick("flame", *flags, stdin=HOSTILE).stdout)
    assert [element.text for element in drawing.iter()].count(text) == 4
    assert drawing.get("font-family") == text
    assert boxes(*flags, stdin=HOSTILE)[-1][0] == f'<b>&#60"x"\\N</script>]]>\ufffd[2J (5 {text}, 100%)'


def names(drawn):
    return [tooltip.split()[0] for tooltip, _ in drawn]


def test_flamegraph_options_shape_the_svg():
    assert names(boxes("--minwidth", "35%")) == ["all", "main", "walk", "walk", "walk"]
    assert names(boxes("--reverse"))[:3] == ["all", "read", "parse"]
    upright, hanging = boxes("--height", 20), boxes("--inverted", "--height", 20)
    assert float(upright[0][1]["y"]) - float(upright[1][1]["y"]) == 20
    assert float(hanging[1][1]["y"]) - float(hanging[0][1]["y"]) == 20
    chart = boxes("--flamechart", "--width", 420, stdin="m;b 1\nm 1\nm;a 1\nm;b 1\n")
    assert [(name, box["x"]) for name, (_, box) in zip(names(chart), chart)][2:] == [
        ("b", "10"),
        ("a", "210"),
        ("b", "310"),
    ]
    assert "#123456" in wick("flame", "--bgcolors", "#123456", "--hash", stdin=STACKS).stdout
    assert "mauve" in wick("flame", "--colors", "mauve", stdin=STACKS, status=2).stderr


def test_thin_frames_leave_their_neighbours_in_place():
    thin = "".join(f"main;a{n};leaf 1\n" for n in range(20000))
    drawn = boxes("--width", 1020, stdin=thin + "main;z 20000\n")
    assert (names(drawn), drawn[-1][1]["x"]) == (["all", "main", "z"], "510")


def channels(box):
    return [int(number) for number in re.findall(r"\d+", box[1]["fill"])]


def test_colours_follow_marks_changes_and_the_kept_palette(tmp_path):
    red, green, blue = channels(boxes("--colors", "java", stdin="a/B.c_[j] 1\n")[-1])
    assert green > max(red, blue)
    grew, shrank = map(channels, boxes(stdin="m;a 1 9\nm;b 9 1\n")[2:])
    assert grew[0] > grew[2] and shrank[2] > shrank[0]
    assert channels(boxes("--negate", stdin="m;a 1 9\nm;b 9 1\n")[2]) == shrank
    first = boxes("--cp", cwd=tmp_path)
    assert boxes("--cp", "--colors", "blue", cwd=tmp_path)[1:] == first[1:] != boxes("--colors", "blue")[1:]


def test_a_failed_write_leaves_the_older_file(tmp_path):
    output = tmp_path / "out.folded"
    output.write_text("older")
    many = "".join(f"main;f{n} 1\n" for n in range(5000))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert "too large" in wick("convert", "-o", output, stdin=many, preexec_fn=limit, status=1).stderr
    wick("convert", "-o", output, stdin="no profile", status=1)
    assert (output.read_text(), os.listdir(tmp_path)) == ("older", ["out.folded"])


def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        result = subprocess.run([WICK, "fold"], input=STACKS, text=True, stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, "No space left" in result.stderr) == (1, True)
