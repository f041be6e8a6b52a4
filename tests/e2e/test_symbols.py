"""Where names come from, and what happens when files are gone, forged or broken."""

import contextlib
import os
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.recording import PROGRAMS, build, needs_root, on_both_engines, record, require, running
from support.wick import WICK, fold, wait_until

SOURCE = PROGRAMS / "native" / "inlined.c"
INLINED = ("main", "hot", "middle", "innermost")


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def copy_of(folder, *flags, name="inlined"):
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copy(build("native/inlined.c", "-Wl,--build-id", *flags), folder / name)


def split(program, debug_file):
    """Moves the program's symbols and DWARF into a file of their own."""
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    run("strip", program)


def by_build_id(program):
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program))[1]
    return f".build-id/{build_id[:2]}/{build_id[2:]}.debug"


def without_clock(stacks):
    """The program reads its CPU clock, a system call that tends to be where a busy machine preempts it."""
    return stacks.where(lambda frames: "clock_gettime" not in frames)


def profile(tmp_path, *command, engine="ptrace", **variables):
    environment = {**os.environ, "DEBUGINFOD_URLS": "", **{name: str(value) for name, value in variables.items()}}
    record(engine, tmp_path / "a.wick", "-F", 999, "--", *command, env=environment)
    return without_clock(fold(tmp_path / "a.wick"))


def share_ending_in(stacks, frames):
    return 100 * stacks.where(lambda stack: stack[-len(frames) :] == frames).total / stacks.total


@on_both_engines
@pytest.mark.parametrize("flags", [("-g",), ("-gdwarf-4", "-flto")], ids=["dwarf5", "dwarf4-lto"])
def test_inlined_functions_have_their_own_frames_and_lines(engine, flags, tmp_path):
    assert share_ending_in(profile(tmp_path, build("native/inlined.c", *flags), engine=engine), INLINED) > 80
    lines = SOURCE.read_text().splitlines()
    places = ["// the outer call", "// the inner call", "// the hot line"]
    numbers = [next(number for number, line in enumerate(lines, 1) if place in line) for place in places]
    assert without_clock(fold(tmp_path / "a.wick", "--lines")).percent(*[f":{number}" for number in numbers]) > 80


def test_a_nameless_function_is_one_frame_named_by_its_start(tmp_path):
    program = copy_of(tmp_path)
    start = int(re.search(r"^(\w+) t hot$", run("nm", program), re.MULTILINE)[1], 16)
    run("strip", program)
    assert share_ending_in(profile(tmp_path, program), (f"inlined+{start:#x}",)) > 80


def test_a_debug_link_is_followed(tmp_path):
    program = copy_of(tmp_path, "-g")
    split(program, tmp_path / ".debug" / "inlined.dbg")
    run("objcopy", "--add-gnu-debuglink", tmp_path / ".debug" / "inlined.dbg", program)
    assert share_ending_in(profile(tmp_path, program), INLINED) > 80


@pytest.mark.parametrize("fault", ["another build", "a symbolic link"])
def test_a_debug_link_is_not_trusted(fault, tmp_path):
    program = copy_of(tmp_path, "-g")
    split(program, tmp_path / "inlined.dbg")
    run("objcopy", "--add-gnu-debuglink", tmp_path / "inlined.dbg", program)
    os.rename(tmp_path / "inlined.dbg", tmp_path / "elsewhere")
    if fault == "a symbolic link":
        os.symlink(tmp_path / "elsewhere", tmp_path / "inlined.dbg")
    else:
        split(copy_of(tmp_path / "other", "-g", "-DHOT=impostor"), tmp_path / "inlined.dbg")
    assert profile(tmp_path, program).ending_in("inlined+0x").total > 0


def test_a_debug_file_is_found_by_build_id_with_its_shared_dwarf(tmp_path):
    program = copy_of(tmp_path, "-g")
    twin = copy_of(tmp_path, "-g", "-DHOT=twin", name="twin")
    run("dwz", "-m", tmp_path / "shared.debug", program, twin)
    split(program, tmp_path / "debug" / by_build_id(program))
    assert share_ending_in(profile(tmp_path, program, WICK_DEBUG_DIR=tmp_path / "debug"), INLINED) > 80


def test_minidebuginfo_gives_names(tmp_path):
    program = copy_of(tmp_path)
    split(program, tmp_path / "mini")
    run("xz", tmp_path / "mini")
    run("objcopy", "--add-section", f".gnu_debugdata={tmp_path / 'mini.xz'}", program)
    assert share_ending_in(profile(tmp_path, program), ("main", "hot")) > 80


def test_debuginfod_gives_names_and_inlined_calls(tmp_path):
    program = copy_of(tmp_path, "-g")
    served = tmp_path / "served" / "buildid" / by_build_id(program)[10:-6].replace("/", "") / "debuginfo"
    split(program, served)
    server = ["python3", "-u", "-m", "http.server", "--bind", "127.0.0.1", "--directory", tmp_path / "served", "0"]
    with running(*server) as process:
        url = "http://127.0.0.1:" + re.search(r"port (\d+)", process.stdout.readline())[1]
        stacks = profile(tmp_path, program, DEBUGINFOD_URLS=url, DEBUGINFOD_CACHE_PATH=tmp_path / "cache", no_proxy="*")
    assert share_ending_in(stacks, INLINED) > 80


@on_both_engines
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_program_keeps_its_names_when_its_file_has_gone(engine, fate, tmp_path):
    program = copy_of(tmp_path)
    with running(program, "forever") as process:
        process.stdout.readline()
        os.unlink(program)
        if fate == "replaced":
            copy_of(tmp_path, "-DHOT=impostor")
        record(engine, tmp_path / "a.wick", "-F", 999, "-d", "0.5s", "-p", process.pid)
    assert fold(tmp_path / "a.wick").percent("_start", "main", "hot") > 95


@needs_root
@on_both_engines
def test_files_are_found_in_the_target_s_own_namespaces(engine, tmp_path):
    require(engine)
    inside = copy_of(tmp_path / "inside", "-g", "-static")
    debug_file = tmp_path / "inside" / "usr" / "lib" / "debug" / by_build_id(inside)
    split(inside, debug_file)
    (tmp_path / "root").mkdir()
    script = f"mount --bind {tmp_path}/inside {tmp_path}/root && exec chroot {tmp_path}/root /inlined forever"
    with running("unshare", "--mount", "--pid", "--fork", "sh", "-c", script) as process:
        assert process.stdout.readline() == "running\n", process.stderr.read()
        child = run("cat", f"/proc/{process.pid}/task/{process.pid}/children").split()[0]
        record(engine, tmp_path / "a.wick", "-F", 999, "-d", "0.5s", "-p", child)
    assert without_clock(fold(tmp_path / "a.wick")).percent("_start", *INLINED) > 80


def without_section_headers(image):
    struct.pack_into("<Q", image, 0x28, 0)
    struct.pack_into("<HH", image, 0x3C, 0, 0)


def with_section_headers_past_the_end(image):
    struct.pack_into("<Q", image, 0x28, 1 << 40)


def with_noise_after_the_code(image):
    """The loader reads none of this: the symbols, the DWARF and the section headers."""
    start = image.index(b"GCC: (")
    image[start:] = bytes((index * 167 + 13) % 256 for index in range(len(image) - start))


@on_both_engines
@pytest.mark.parametrize(
    "damage", [without_section_headers, with_section_headers_past_the_end, with_noise_after_the_code]
)
def test_a_damaged_program_that_still_runs_has_whole_stacks(engine, damage, tmp_path):
    program = copy_of(tmp_path, "-g")
    image = bytearray(program.read_bytes())
    damage(image)
    program.write_bytes(image)
    assert profile(tmp_path, program, engine=engine).percent("__libc_start_main", "inlined+0x") > 80


@on_both_engines
def test_a_malformed_elf_file_gets_one_message_and_keeps_its_samples(engine, tmp_path):
    program = copy_of(tmp_path)
    image = bytearray(program.read_bytes())
    image[4] = 9  # the class, which the kernel does not look at
    program.write_bytes(image)
    result = record(engine, tmp_path / "a.wick", "-F", 999, "--", program)
    assert len(re.findall(rf"{re.escape(str(program))}: .*ELF file", result.stderr)) == 1, result.stderr
    assert fold(tmp_path / "a.wick").percent("[truncated", "[inlined]") > 80


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    """Two programs with one build ID, old enough for their tables to be cached."""
    folder = tmp_path_factory.mktemp("settled")
    same_id = "-Wl,--build-id=0x0123456789abcdef"
    programs = copy_of(folder, same_id), copy_of(folder, same_id, "-DHOT=impostor", name="forged")
    wait_until(lambda: time.time() > programs[1].stat().st_ctime + 2.1, "the files to settle")
    return programs


def test_a_forged_build_id_cannot_poison_the_cache(settled, tmp_path):
    honest, forged = settled
    assert profile(tmp_path, forged, WICK_CACHE_DIR=tmp_path / "cache").percent("impostor") > 80
    assert any(b"impostor" in table.read_bytes() for table in (tmp_path / "cache").iterdir())
    assert profile(tmp_path, honest, WICK_CACHE_DIR=tmp_path / "cache").percent("main", "hot") > 80
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0


def test_the_cache_is_used_checked_and_bounded(settled, tmp_path):
    cache = tmp_path / "cache"
    profile(tmp_path, settled[0], WICK_CACHE_DIR=cache)
    (table,) = (table for table in cache.iterdir() if b"\0hot\0" in table.read_bytes())
    table.write_bytes(table.read_bytes().replace(b"\0hot\0", b"\0HOT\0"))
    assert profile(tmp_path, settled[0], WICK_CACHE_DIR=cache).percent("HOT") > 80

    for table in cache.iterdir():
        os.truncate(table, table.stat().st_size - 8)
    assert profile(tmp_path, settled[0], WICK_CACHE_DIR=cache, WICK_CACHE_SIZE="20K").percent("main", "hot") > 80
    assert 0 < sum(table.stat().st_size for table in cache.iterdir()) <= 20 * 1024


@needs_root
def test_root_parses_files_without_its_powers(tmp_path):
    def parser_status():
        with contextlib.suppress(OSError):  # threads and children come and go
            for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
                for child in children.read_text().split():
                    lines = Path(f"/proc/{child}/status").read_text().splitlines()
                    status = dict(line.split(":\t", 1) for line in lines if ":\t" in line)
                    if status["Name"] == "wick-parser" and int(status["Seccomp_filters"]) > own_filters:
                        return status
        return None

    own_filters = int(re.search(r"Seccomp_filters:\t(\d+)", run("cat", "/proc/self/status"))[1])
    command = [WICK, "record", "-o", tmp_path / "a.wick", "--", build("native/inlined.c"), "forever"]
    with running(*command, env={**os.environ, "WICK_CACHE_DIR": ""}) as process:
        status = wait_until(parser_status, "a parser")
    assert status["Uid"].split() == status["Gid"].split() == ["65534"] * 4
    assert int(status["CapPrm"], 16) == 0 and status["NoNewPrivs"] == "1"
