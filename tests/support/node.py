"""Finds the Node.js versions to test, and records programs that wait for the test (see programs/node/gate.js)."""

import functools
import json
import shutil
import subprocess

import pytest

from support.recording import PROGRAMS, recording, running
from support.wick import TOOLS, wait_until

SUPPORTED = (20, 22, 24, 26)
NODE_PROGRAMS = PROGRAMS / "node"


@functools.cache
def major_version(node):
    return int(subprocess.run([node, "--version"], capture_output=True, text=True).stdout[1:].split(".")[0])


def find_node(version=None):
    """One version from conda-forge, or else the first supported one at hand."""
    if version:
        return TOOLS / f"conda/node{version}/bin/node"
    for node in (shutil.which("node"), *sorted(TOOLS.glob("conda/node*/bin/node"))):
        if node and major_version(node) in SUPPORTED:
            return node
    pytest.skip(f"needs one of Node.js {SUPPORTED}; `make test-matrix` installs some")


def on_each_version(*matrix_engines):
    """Runs a test with the Node.js at hand on both engines, and in the matrix with each other one on these."""
    cases = [pytest.param(None, engine, id=engine) for engine in ("bpf", "ptrace")]
    cases += [
        pytest.param(version, engine, id=f"{version}-{engine}", marks=pytest.mark.matrix)
        for version in SUPPORTED[1:]
        for engine in matrix_engines
    ]
    return pytest.mark.parametrize(("version", "engine"), cases)


def wait_for_a_chunk(output):
    size = output.stat().st_size if output.exists() else 0
    wait_until(lambda: output.exists() and output.stat().st_size > size, "wick to write a chunk")


def release(program, output):
    """Lets the program do its work once wick is sampling, and returns what it reports."""
    assert program.stdout.readline() == "ready\n", program.stderr.read()
    wait_for_a_chunk(output)
    program.stdin.write("\n")
    program.stdin.flush()
    return json.loads(program.stdout.readline())


def record_launched(engine, output, *command, linger=False):
    """Returns the program's report and wick's messages. With `linger` it lives until wick has caught up with it."""
    with recording(engine, output, "-F", 999, "--", *command) as recorder:
        report = release(recorder, output)
        if linger:
            wait_for_a_chunk(output)
        rest, messages = recorder.communicate(timeout=60)
        assert (recorder.returncode, rest) == (0, ""), messages
        return report, messages


def record_attached(engine, output, *command, linger=False):
    with running(*command) as program:
        wait_until(lambda: program.stdout.buffer.peek(1), "the program to start")
        with recording(engine, output, "-F", 999, "-p", program.pid) as recorder:
            report = release(program, output)
            if linger:
                wait_for_a_chunk(output)
            program.stdin.close()
            messages = recorder.communicate(timeout=60)[1]
            assert (recorder.returncode, program.wait()) == (0, 0), messages
            return report, messages
