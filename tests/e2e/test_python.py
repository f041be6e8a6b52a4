"""CPython, as the system has it: Debian's is stripped, and has USDT probes."""

import concurrent.futures
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import urllib.request

import pytest

from support.python import (
    SCRIPTS,
    SYSTEM_PYTHON,
    check_collections,
    check_concurrency,
    check_memory,
    check_split,
    is_whole,
    record_split,
)
from support.recording import build, on_both_engines, record, recording, running
from support.wick import ROOT, events, fold, wait_until

BURN = "import time\ndef burn(s):\n    t = time.thread_time() + s\n    while time.thread_time() < t: sum(range(999))\n"


@on_both_engines
def test_a_known_split(engine, tmp_path):
    record_split(engine, SYSTEM_PYTHON, tmp_path)


@on_both_engines
def test_attaching(engine, tmp_path):
    profile = tmp_path / "attached.wick"
    with running(SYSTEM_PYTHON, SCRIPTS / "split.py", 0.8, "wait") as target:
        assert target.stderr.readline() == "ready\n"
        with recording(engine, profile, "-F", 997, "-p", target.pid) as recorder:
            wait_until(profile.exists, "the recording to start")
            truth = json.loads(target.communicate("\n")[0])
            assert recorder.wait() == 0
    check_split(profile, truth)


def test_a_renamed_binary_in_a_virtualenv(tmp_path):
    subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--copies", "--without-pip", tmp_path / "env"], check=True)
    record_split("ptrace", (tmp_path / "env/bin/python").rename(tmp_path / "env/bin/billing"), tmp_path)


@on_both_engines
def test_a_shared_libpython(engine, tmp_path):
    ask = "import sysconfig; print(sysconfig.get_config_var('LDVERSION'))"
    version = subprocess.check_output([SYSTEM_PYTHON, "-c", ask], text=True).strip()
    record_split(engine, build("python/embed.c", f"-lpython{version}"), tmp_path)


@on_both_engines
def test_threads_generators_coroutines_and_children(engine, tmp_path):
    check_concurrency(engine, SYSTEM_PYTHON, tmp_path)


@on_both_engines
def test_code_that_takes_the_place_of_freed_code_has_its_own_name(engine, tmp_path):
    script = tmp_path / "made.py"
    script.write_text(
        BURN + "burn(0.2)\nfor number in range(3):\n    names = {'burn': burn, 'time': time}\n"
        "    exec(f'def made{number}(): burn(0.1); time.sleep(0.15)', names)\n    names.pop(f'made{number}')()\n"
    )
    record(engine, tmp_path / "made.wick", "--", SYSTEM_PYTHON, script)
    made = fold(tmp_path / "made.wick").having("<module>", "(<string>)", "burn")
    for number in range(3):
        assert made.percent(f"made{number}") > 15, made


@on_both_engines
def test_greenlets(engine, tmp_path):
    script = tmp_path / "green.py"
    script.write_text(
        BURN + "import greenlet\ndef task():\n    burn(0.3)\ndef hub():\n    greenlet.greenlet(task).switch()\n"
        "burn(0.2)\nhub()\ntime.sleep(0.1)\n"
    )
    record(engine, tmp_path / "green.wick", "--", sys.executable, script)
    stacks = fold(tmp_path / "green.wick")
    assert stacks.percent("task (green.py)", "burn (green.py)") > 30, stacks


@on_both_engines
def test_an_unknown_version_has_native_stacks_and_one_warning(engine, tmp_path):
    future = tmp_path / "python3"
    shutil.copy(SYSTEM_PYTHON, future)
    listing = subprocess.check_output(["objdump", "-T", future], text=True)
    if not (symbol := re.search(r"^(\w+) .* Py_Version$", listing, re.M)):
        pytest.skip("this Python is older than Py_Version")
    place = subprocess.check_output(["objdump", "-sF", f"--start-address=0x{symbol[1]}", "-j", ".rodata", future])
    with future.open("r+b") as file:
        file.seek(int(re.search(rb"file offset: (\w+)", place)[1], 16))
        file.write(struct.pack("<I", 0x036300F0))
    shell_command = f"'{future}' '{SCRIPTS}/split.py' 0.1; '{future}' '{SCRIPTS}/split.py' 0.1"
    result = record(engine, tmp_path / "future.wick", "-F", 997, "--", "sh", "-c", shell_command)
    assert result.stderr.count("CPython 3.99.0 is not supported") == 1, result.stderr
    stacks = fold(tmp_path / "future.wick")
    assert stacks.percent("_start", "_PyEval_EvalFrameDefault") > 70 and not stacks.having(".py)")


@on_both_engines
def test_waits_land_on_their_frames(engine, tmp_path):
    profile = tmp_path / "waits.wick"
    options = ("-F", 499, "-e", "wall,offcpu,lock,io")
    took = json.loads(record(engine, profile, *options, "--", SYSTEM_PYTHON, SCRIPTS / "waits.py").stdout)
    kinds = {kind: fold(profile, "-e", kind) for kind in ("wall", "offcpu", "lock", "io")}

    def seconds(kind, function):
        return kinds[kind].having(f"{function} (waits.py)").where(is_whole).total / 1e9

    for function, truth in took.items():
        for kind in ("wall", "offcpu"):
            assert seconds(kind, function) == pytest.approx(truth, rel=0.1), (kind, function, kinds[kind])
    assert seconds("lock", "want_lock") == pytest.approx(took["want_lock"], rel=0.1), kinds["lock"]
    assert seconds("io", "read_pipe") == pytest.approx(took["read_pipe"], rel=0.1), kinds["io"]
    assert seconds("lock", "hog") > 0.1, "the GIL is a lock"
    assert seconds("lock", "await_event") < 0.1 and seconds("lock", "nap") < 0.1, kinds["lock"]


@on_both_engines
def test_allocations_and_leaks(engine, tmp_path):
    check_memory(engine, SYSTEM_PYTHON, tmp_path, scale=1)


@pytest.mark.parametrize("setting", ["PYTHONMALLOC=malloc", "PYTHONDEVMODE=1"])
def test_allocations_when_python_picks_another_allocator(setting, tmp_path, monkeypatch):
    monkeypatch.setenv(*setting.split("="))
    check_memory("ptrace", SYSTEM_PYTHON, tmp_path, scale=0.2)


@on_both_engines
def test_collections(engine, tmp_path):
    seen = check_collections(engine, SYSTEM_PYTHON, tmp_path)
    if engine == "bpf":
        assert [event["fields"]["cause"] for event in (seen[0], seen[-1])] == ["explicit", "allocation"]


def test_probes_give_way_when_collections_are_frequent(tmp_path):
    script = tmp_path / "churn.py"
    script.write_text(
        "import gc, time\ntime.sleep(0.6)\ngc.set_threshold(20)\nfor _ in range(125_000): a = []; a.append(a)\n"
        "time.sleep(1.2)\ngc.collect()\ntime.sleep(0.3)\n"
    )
    record("bpf", tmp_path / "gc.wick", "--", SYSTEM_PYTHON, script)
    timings = [event["fields"]["timing"] for event in events(tmp_path / "gc.wick", "--type", "gc")]
    assert timings[0] == "exact" and timings[-1] == "sampled"


def test_a_cached_module_is_named_after_its_code_has_been_freed(tmp_path):
    profile, script = tmp_path / "import.wick", tmp_path / "main.py"
    (tmp_path / "work.py").write_text(BURN)
    (tmp_path / "late.py").write_text(
        "class First:\n    from work import burn\n    burn(0.1)\ndef kept(): pass\nFirst.burn(0.1)\n"
    )
    script.write_text(
        "import work\nwork.burn(0.2)\nprint(flush=True)\ninput()\nimport late\nprint(flush=True)\ninput()\n"
    )
    subprocess.run([SYSTEM_PYTHON, "-m", "py_compile", tmp_path / "late.py"], check=True)
    with recording("bpf", profile, "--", SYSTEM_PYTHON, script) as recorder:
        recorder.stdout.readline()
        wait_until(profile.exists, "the recording to start")
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: fold(profile).having("(late.py)").total > 150e6, "the import to be recorded")
        recorder.communicate("\n")
    stacks = fold(profile).having("(late.py)", "burn (work.py)")
    assert stacks.percent("<module> (late.py)") == 100, stacks
    assert not stacks.having("<module> (late.py)", "<module> (late.py)"), stacks


@on_both_engines
def test_the_gunicorn_example(engine, tmp_path):
    profile = tmp_path / "gunicorn.wick"
    example = ROOT / "examples" / "python-wsgi"
    server = (sys.executable, "-B", "-m", "gunicorn", "--chdir", example, "-w", 3, "-b", "127.0.0.1:0", "app")
    with recording(engine, profile, "-F", 499, "--", *server, env={**os.environ, "HOME": str(tmp_path)}) as recorder:
        url, master = next(
            match for line in recorder.stderr if (match := re.search(r"at: (\S+) \((\d+)\)", line))
        ).groups()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        wait_until(profile.exists, "the workers to start")
        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            assert set(pool.map(lambda _: direct.open(url, timeout=60).status, range(90))) == {200}
        os.kill(int(master), signal.SIGTERM)
        recorder.communicate()
        assert recorder.returncode == 0

    requests = fold(profile).having("_start", "Arbiter.spawn_worker (arbiter.py)", "application (app.py)")
    assert requests.percent("Catalogue.listing", "Catalogue.is_discounted (app.py)") > 40, requests
    assert requests.percent("compress (gzip.py)", "deflate") > 1, requests
    by_worker = fold(profile, "--group-by", "pid").having("application (app.py)")
    assert 2 <= len({frames[0] for frames in by_worker}) <= 3
    assert by_worker.total == fold(profile).having("application (app.py)").total
