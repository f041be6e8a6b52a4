"""Builds test programs, starts processes that are sure to be ended, and records them on either engine."""

import contextlib
import functools
import hashlib
import os
import signal
import subprocess

import pytest

from support.wick import ROOT, WICK, wick

PROGRAMS = ROOT / "tests" / "programs"
ENGINES = ("bpf", "ptrace")
on_both_engines = pytest.mark.parametrize("engine", ENGINES)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@functools.cache
def refusal(engine):
    """Why the kernel refuses an engine, or None. A BPF program that the verifier rejects is not a refusal."""
    line = next(line for line in wick("doctor", status=None).stdout.splitlines() if f"{engine} engine" in line)
    return None if line.split()[0] == "ok" else line.split("engine", 1)[1].strip()


def require(engine):
    if refusal(engine):
        pytest.skip(f"the {engine} engine cannot run here: {refusal(engine)}")


def build(source, *flags, name=None, compiler="gcc"):
    """Compiles a file of tests/programs, optimised and without frame pointers, and returns the program's path."""
    path = PROGRAMS / source
    headers = b"".join(header.read_bytes() for header in sorted(path.parent.glob("*.h")))
    key = hashlib.sha256(path.read_bytes() + headers + repr((compiler, flags)).encode()).hexdigest()[:16]
    program = ROOT / "build" / "programs" / key / (name or path.stem)
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        unfinished = program.with_name(f"{program.name}.{os.getpid()}")
        subprocess.run(
            [compiler, "-O2", "-fomit-frame-pointer", "-pthread", "-o", unfinished, path, *flags], check=True
        )
        with contextlib.suppress(FileExistsError):  # another test got there first, and may be running it
            os.link(unfinished, program)
        unfinished.unlink()
    return program


def record(engine, output, *arguments, **options):
    """Runs `wick record` to its end, or skips the test where the engine is refused."""
    require(engine)
    return wick("record", "--engine", engine, "-o", output, *arguments, **options)


@contextlib.contextmanager
def running(*command, **options):
    """A process in a group of its own, with text pipes. The whole group is killed afterwards."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), text=True, start_new_session=True, **streams | options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def recording(engine, output, *arguments, **options):
    """`wick record` in the background. Its .wick file appears once it has sampled for a second."""
    require(engine)
    return running(WICK, "record", "--engine", engine, "-o", output, *arguments, **options)
