"""Whole, named stacks whichever compiler, linker and C library made the program."""

import shutil
import subprocess

import pytest

from support.recording import PROGRAMS, build, on_both_engines, record
from support.wick import fold

# A program's compiler and flags, and whether it can load a library.
TOOLCHAINS = {
    "glibc": ("gcc", [], True),
    "lld": ("gcc", ["-fuse-ld=lld"], True),
    "static": ("gcc", ["-static"], False),
    "musl": ("musl-gcc", [], True),
    "static-musl": ("musl-gcc", ["-static"], False),
    "debug-frame": ("gcc", ["-g", "-gz", "-fno-asynchronous-unwind-tables"], False),
}


def profile(engine, tmp_path, *command):
    record(engine, tmp_path / "a.wick", "-F", 999, "--", *command)
    return fold(tmp_path / "a.wick")


@on_both_engines
@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_every_special_place_is_walked_through(engine, toolchain, tmp_path):
    compiler, flags, loads = TOOLCHAINS[toolchain]
    library = [build("native/library.c", "-shared", "-fPIC", *flags, compiler=compiler)] if loads else []
    stacks = profile(engine, tmp_path, build("native/places.c", *flags, compiler=compiler), *library)

    assert stacks.percent("[truncated") < 2, stacks.having("[truncated")
    paths = [
        ("in_libc",),
        ("in_vdso", "__vdso_clock_gettime"),
        ("in_plt",),
        ("interrupted", "__restore_rt", "in_handler"),
        ("in_realigned_frame",),
        *[("through_dlopen", "library_work")] * loads,
    ]
    for path in paths:
        assert stacks.having(*path), (path, stacks)
        assert stacks.having(path[0]).percent("_start", "main", path[0]) > 95, (path, stacks)
    assert stacks.having("in_handler").percent("main", "interrupted", "in_handler") > 95
    assert stacks.having("in_thread").percent("[truncated") < 5


@on_both_engines
def test_cxx_names_are_written_as_in_the_source(engine, tmp_path):
    stacks = profile(engine, tmp_path, build("native/slots.cpp", "-g", compiler="g++"))
    cart = "shop::(anonymous namespace)::Cart::"
    assert stacks.where(lambda frames: frames[-2:] == ("main", "Slot<int>::fire")), stacks
    assert stacks.where(lambda frames: frames[-3:] == ("main", cart + "operator()", cart + "weigh")), stacks
    assert stacks.having("_Unwind_").percent("_start", "main", "shop::retry") > 75, stacks


@on_both_engines
@pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")
def test_rust_names_have_no_hashes(engine, tmp_path):
    program = tmp_path / "ledger"
    subprocess.run(["rustc", "-O", "-g", "-o", program, PROGRAMS / "native" / "ledger.rs"], check=True)
    stacks = profile(engine, tmp_path, program)
    assert stacks.percent("[truncated") < 2
    assert stacks.having("_start", "ledger::main", "Ledger as ledger::accounts::Audit>::audit", "ledger::spin"), stacks
    assert stacks.where(lambda frames: "ledger::accounts::settle" in frames).percent("clone", "ledger::spin") > 90
