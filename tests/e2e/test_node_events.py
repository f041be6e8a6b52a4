"""Node.js's events and allocations, on both engines."""

import os
import re
import signal

import pytest

from support.node import NODE_PROGRAMS, find_node, on_each_version, record_attached, record_launched, wait_for_a_chunk
from support.recording import on_both_engines, record, recording, running
from support.wick import events, fold, wait_until, wick_json

EVENTS = NODE_PROGRAMS / "events.js"
MEGABYTE = 1e6


def fields_of(recorded, kind):
    return [event["fields"] for event in recorded if event["type"] == kind]


def check_events(output, truth):
    recorded = events(output)
    line = 1 + EVENTS.read_text().splitlines().index("  return a + b; // in add")
    deopt = {"function": "add", "file": str(EVENTS), "line": line, "kind": "eager", "reason": "not a Smi"}
    assert deopt in fields_of(recorded, "deopt")
    compiled = [(each.get("function"), each.get("file"), each["tier"]) for each in fields_of(recorded, "compile")]
    assert ("add", str(EVENTS), "turbofan") in compiled
    scavenges = [event for event in recorded if event["fields"].get("type") == "Scavenge"]
    # Starting and ending may take a few more.
    assert 20 < truth["scavenges"] <= len(scavenges) <= truth["scavenges"] + 5
    assert "allocation failure" in {event["fields"]["cause"] for event in scavenges}
    assert 0 < sum(event["duration_ns"] for event in scavenges[5:]) < truth["seconds"] * 1e9
    # All are on one clock: the deoptimisation follows its compilation, and the garbage comes after both.
    of_add = [event for event in recorded if event["fields"].get("function") == "add"]
    assert [event["type"] for event in of_add[:2]] == ["compile", "deopt"]
    assert recorded.index(of_add[1]) < recorded.index(scavenges[-1])


def command(version=None):
    return find_node(version), "--allow-natives-syntax", "--max-semi-space-size=8", EVENTS


@on_each_version("bpf", "ptrace")
def test_events_when_launched(tmp_path, monkeypatch, version, engine):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    truth, messages = record_launched(engine, tmp_path / "a.wick", *command(version), linger=engine == "bpf")
    check_events(tmp_path / "a.wick", truth)
    assert "warning" not in messages
    assert os.listdir(tmp_path) == ["a.wick"]


def test_events_when_attached(tmp_path):
    truth, _ = record_attached("bpf", tmp_path / "a.wick", *command(), linger=True)
    check_events(tmp_path / "a.wick", truth)


def test_probes_spare_a_node_that_copies_its_own_code(tmp_path):
    _, messages = record_launched("bpf", tmp_path / "a.wick", find_node(), "--use-largepages=silent", *command()[1:])
    assert "--use-largepages" in messages


@on_each_version("ptrace")
def test_allocations_include_collected_objects(tmp_path, version, engine):
    output = tmp_path / "a.wick"
    arguments = ("-e", "alloc", "--alloc-period", "32K", "--", find_node(version), NODE_PROGRAMS / "allocate.js")
    assert record(engine, output, *arguments).stdout == "done\n"
    stacks = fold(output, "-e", "alloc", "--value", "weight")
    for name, megabytes in {"large": 600, "small": 400, "leak": 100}.items():
        made = stacks.having(f"{name} (allocate.js)").where(
            lambda frames: "_start" not in frames and "v8::" not in str(frames)
        )
        assert made.total == pytest.approx(megabytes * MEGABYTE, rel=0.1), stacks
    assert wick_json("top", output, "-e", "alloc")["rows"][0]["name"].startswith(("large", "Array"))


@on_both_engines
def test_an_object_for_each_iteration_is_gc_pressure_and_the_top_allocator(engine, tmp_path):
    script, output = tmp_path / "points.js", tmp_path / "a.wick"
    script.write_text(
        "function scatter() { for (let i = 0; i < 3e7; i++) globalThis.last = { x: i, y: [i] }; }\nscatter();\n"
    )
    # A small young generation makes the pressure plain on any machine.
    record(engine, output, "-e", "cpu,alloc", "--", find_node(), "--max-semi-space-size=1", script)
    findings = {finding["id"]: finding for finding in wick_json("explain", output)["findings"]}
    assert "scatter (points.js)" in findings["gc-pressure"]["text"]
    assert wick_json("top", output, "-e", "alloc")["rows"][0]["name"] == "scatter (points.js)"


def test_heap_holds_only_what_is_kept(tmp_path):
    output = tmp_path / "a.wick"
    record("ptrace", output, "-e", "heap", "--alloc-period", "32K", "--", find_node(), NODE_PROGRAMS / "allocate.js")
    stacks = fold(output, "-e", "heap", "--value", "weight")
    assert stacks.having("leak (allocate.js)").total == pytest.approx(100 * MEGABYTE, rel=0.1)
    assert stacks.having("large (").total + stacks.having("small (").total < 5 * MEGABYTE


def test_a_recording_of_set_length_gets_the_allocations_of_its_last_moments(tmp_path):
    # The usual reports come after about 1, 2 and 4 s.
    script = """
        function late() { for (let i = 0; i < 300; i++) globalThis.kept = new Array(8192).fill(i); }
        setTimeout(late, 2400);
        setTimeout(() => process.kill(process.pid, 'SIGKILL'), 4000);
    """
    output = tmp_path / "a.wick"
    record("ptrace", output, "-e", "alloc", "-d", "3.7s", "--", find_node(), "-e", script, status=128 + signal.SIGKILL)
    assert fold(output, "-e", "alloc").having("late").total > 5 * MEGABYTE


def test_attaching_for_allocations_says_how_to_launch(tmp_path):
    with running(*command()) as program:
        assert program.stdout.readline() == "ready\n"
        result = record("ptrace", tmp_path / "a.wick", "-e", "cpu,alloc", "-d", "0.2s", "-p", program.pid, status=None)
    assert re.search(r"wick record -e alloc -- ", result.stderr), result.stderr


@on_both_engines
def test_node_can_start_after_a_recording_of_allocations_has_ended(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = 'exec 3<&0; (read line <&3; "$0" -p 6*7) &'
    with recording(engine, tmp_path / "a.wick", "-e", "alloc", "--", "sh", "-c", script, find_node()) as recorder:
        assert recorder.wait(timeout=60) == 0
        assert recorder.communicate("\n", timeout=60)[0] == "42\n"


def test_a_recording_of_allocations_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    record("ptrace", tmp_path / "a.wick", "-e", "alloc", "--", "sh", "-c", '"$0" -p 1; true', find_node())
    assert os.listdir(tmp_path) == ["a.wick"]


def test_a_program_that_outlives_the_recording_can_still_deoptimise(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with recording("ptrace", tmp_path / "a.wick", "--", *command()) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        wait_for_a_chunk(tmp_path / "a.wick")
        recorder.send_signal(signal.SIGKILL)
        wait_until(lambda: recorder.poll() is not None, "wick to end")
        assert "scavenges" in recorder.communicate(timeout=60)[0]


@on_each_version("ptrace")
def test_the_logging_options_do_not_reach_the_programs_workers(version, engine, tmp_path):
    (tmp_path / "main.js").write_text(
        "const { Worker, isMainThread } = require('worker_threads');\n"
        "if (isMainThread) new Worker(__filename, { execArgv: process.execArgv });\n"
        "else console.log(JSON.stringify(process.execArgv));\n"
    )
    result = record(engine, tmp_path / "a.wick", "--", find_node(version), "--no-warnings", tmp_path / "main.js")
    assert result.stdout == '["--no-warnings"]\n'
