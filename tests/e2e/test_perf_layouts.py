"""What the real perf records and prints, in its many layouts."""

import subprocess

import pytest

from support.wick import fold, wick

LOOP = "import time\nwhile time.process_time() < 0.3: pass"


def record(folder, *flags):
    path = folder / "perf.data"
    command = ["perf", "record", "-N", "-e", "cpu-clock", "-F", "499", "--sample-cpu", "-o", path, *flags]
    result = subprocess.run([*command, "--", "/usr/bin/python3", "-c", LOOP], capture_output=True, text=True)
    if result.returncode:
        pytest.skip(f"perf cannot record here: {result.stderr[:200]}")
    return path


def script(path, *flags):
    return subprocess.run(["perf", "script", "-i", path, *flags], capture_output=True, check=True).stdout


@pytest.mark.parametrize("chain", [["-g"], []], ids=["with call chains", "without"])
def test_every_layout_gives_the_same_stacks(chain, tmp_path):
    path = record(tmp_path, *chain)
    count = len(script(path, "-F", "tid", "-G").splitlines())
    plain = fold("--value", "samples", stdin=script(path))
    assert plain.total == count > 20
    assert fold(path, "--value", "samples").total == count
    assert fold("--value", "samples", stdin=path.read_bytes()).total == count
    same = ["+pid", "+misc", "-cpu", "-time", "-period", "-event", "-tid", "-symoff", "comm,ip,sym,dso"]
    same += ["comm,tid,ip,sym,dso", "comm,period,ip,sym,dso", "comm,pid,tid,cpu,event,ip,sym,dso", "-time,-event"]
    for flags in [["--ns"], ["--header"], ["--show-task-events", "--show-mmap-events"], *(["-F", f] for f in same)]:
        result = wick("fold", "--value", "samples", stdin=script(path, *flags))
        assert (fold(stdin=result.stdout), result.stderr) == (plain, ""), flags
    for fields in "ip,sym", "ip", "tid,time,ip,sym,dso", "comm,time", "comm,tid,time,event,ip":
        assert fold("--value", "samples", stdin=script(path, "-F", fields)).total == count, fields
    threads = fold("--value", "samples", stdin=script(path, "-F", "comm,time"))
    for fields in "comm", "comm,tid", "comm,pid,tid,cpu,misc", "comm,tid,event", "comm,tid,period,event":
        assert fold("--value", "samples", stdin=script(path, "-F", fields)) == threads, fields


def test_without_perf_the_message_says_so(tmp_path):
    (tmp_path / "perf.data").write_bytes(b"PERFILE2" + bytes(100))
    assert "needs perf" in wick("fold", tmp_path / "perf.data", env={"PATH": "/absent"}, status=1).stderr
