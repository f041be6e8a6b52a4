"""Every other CPython that wick knows, as conda-forge builds it."""

import shutil
import subprocess

import pytest

from support.python import check_collections, check_concurrency, check_memory, record_split
from support.recording import ENGINES, on_both_engines
from support.wick import TOOLS

VERSIONS = ("3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15")
pytestmark = pytest.mark.matrix
# What lies beyond the walk is the same code on both engines, so the versions take turns with them.
in_turns = pytest.mark.parametrize("version, engine", [(each, ENGINES[i % 2]) for i, each in enumerate(VERSIONS)])


def python(version):
    return TOOLS / "conda" / f"python{version}" / "bin" / "python"


@on_both_engines
@pytest.mark.parametrize("version", VERSIONS)
def test_a_known_split(version, engine, tmp_path):
    record_split(engine, python(version), tmp_path)


def test_a_stripped_build_whose_loop_has_a_cold_part(tmp_path, monkeypatch):
    stripped = shutil.copy(python("3.10"), tmp_path)
    subprocess.run(["strip", stripped], check=True)
    home = python("3.10").parents[1]
    monkeypatch.setenv("PYTHONHOME", str(home))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(home / "lib"))
    check_concurrency("ptrace", stripped, tmp_path)


@in_turns
def test_threads_generators_coroutines_and_children(version, engine, tmp_path):
    check_concurrency(engine, python(version), tmp_path)


@in_turns
def test_allocations_and_leaks(version, engine, tmp_path):
    check_memory(engine, python(version), tmp_path, scale=0.2)


@in_turns
def test_collections(version, engine, tmp_path):
    check_collections(engine, python(version), tmp_path)
