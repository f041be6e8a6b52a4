"""JIT compilers that wick knows only by their perf maps and jitdump files, .NET among them."""

import json
import os
import subprocess

import pytest

from support.recording import PROGRAMS, build, needs_root, on_both_engines, record
from support.wick import TOOLS, fold, wick_json


def check_reuse(stacks, tolerance):
    """Both functions lie at one address, so only the time tells them apart."""
    stacks = stacks.where(lambda frames: "clock_gettime" not in frames)
    assert stacks.having("call_old").percent("_start", "main", "call_old", "old function") > 100 - tolerance, stacks
    assert stacks.having("call_new").percent("_start", "main", "call_new", "new function") > 100 - tolerance, stacks


@on_both_engines
def test_a_jitdump_gives_names_and_lines_when_an_address_is_reused(engine, tmp_path):
    record(engine, tmp_path / "a.wick", "-F", 999, "--", build("jit.c"), "dump", tmp_path)
    stacks = fold(tmp_path / "a.wick")
    check_reuse(stacks, 15)
    assert not stacks.having("call_old", "new function") and not stacks.having("call_new", "old function")
    assert fold(tmp_path / "a.wick", "--lines").having("new function").percent(":9") == 100
    (row,) = (row for row in wick_json("top", tmp_path / "a.wick")["rows"] if row["name"] == "old function")
    assert (row["kind"], row["file"]) == ("jit", "script.tiny")


@on_both_engines
def test_a_perf_map_gives_names_when_an_address_is_reused(engine, tmp_path):
    result = record(engine, tmp_path / "a.wick", "-F", 999, "--", build("jit.c"), "map", "/tmp")
    os.unlink(result.stdout.strip())
    check_reuse(fold(tmp_path / "a.wick"), 20)


def in_namespaces(tmp_path, first):
    """A command that runs the JIT as process 1 with a /tmp of its own, after `first`."""
    (tmp_path / "tmp").mkdir()
    script = f"exec 3< {build('jit.c')}; mount --bind {tmp_path}/tmp /tmp; {first}; exec /proc/self/fd/3 $0 /tmp"
    return ["unshare", "--mount", "--pid", "--fork", "sh", "-c", script]


@needs_root
@on_both_engines
def test_a_perf_map_is_read_through_the_target_s_namespaces(engine, tmp_path):
    result = record(engine, tmp_path / "a.wick", "-F", 999, "--", *in_namespaces(tmp_path, "true"), "map")
    assert result.stdout == "/tmp/perf-1.map\n"
    check_reuse(fold(tmp_path / "a.wick"), 20)


PLANTED = "printf '0 1 unused\\n' > /tmp/perf-1.map"


@needs_root
@pytest.mark.parametrize(
    "first, warning",
    [
        (f"{PLANTED}; chown 65534 /tmp/perf-1.map", "is not the process's own"),
        (f"{PLANTED}; mv /tmp/perf-1.map /tmp/real; ln -s real /tmp/perf-1.map", "is a link"),
        (f"{PLANTED}; touch -d yesterday /tmp/perf-1.map", "have it write a perf map"),
    ],
    ids=["another user's", "a link", "stale"],
)
def test_a_perf_map_that_is_not_the_process_s_own_is_not_read(first, warning, tmp_path):
    result = record("ptrace", tmp_path / "a.wick", "--", *in_namespaces(tmp_path, first), "none")
    assert warning in result.stderr
    assert fold(tmp_path / "a.wick").having("_start", "call_old", "[unnamed JIT code]")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = TOOLS / "conda" / "dotnet" / "lib" / "dotnet"
    folder = tmp_path_factory.mktemp("shop")
    (framework,) = (root / "shared" / "Microsoft.NETCore.App").iterdir()
    (compiler,) = root.glob("sdk/*/Roslyn/bincore/csc.dll")
    references = [f"-r:{framework}/System.{name}.dll" for name in ("Private.CoreLib", "Runtime", "Collections")]
    options = ["-nologo", "-optimize", f"-out:{folder}/shop.dll", *references]
    subprocess.run([root / "dotnet", compiler, *options, PROGRAMS / "Shop.cs"], check=True)
    configuration = {"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": framework.name}}}
    (folder / "shop.runtimeconfig.json").write_text(json.dumps(configuration))
    return [root / "dotnet", folder / "shop.dll"]


@pytest.mark.matrix
@on_both_engines
def test_dotnet_has_whole_named_stacks_with_no_flag(engine, shop, tmp_path):
    record(engine, tmp_path / "a.wick", "-F", 999, "--", *shop)
    stacks = fold(tmp_path / "a.wick")
    assert stacks.percent("[truncated") < 1, stacks.having("[truncated")
    work = stacks.having("Shop.Program.Main")
    assert work.percent("__libc_start_main", "coreclr_execute_assembly", "Shop.Program.Main") > 99
    assert work.percent("Shop.Program.Adding") == pytest.approx(60, abs=5), work
    assert work.percent("Shop.Program.Sorting") == pytest.approx(40, abs=5), work
    assert work.having("Shop.Program.Adding", "Shop.Cart<System.Int32>.Total")
    assert work.having("Shop.Program.SortNames", "ArraySortHelper<System.__Canon>.IntroSort", "Shop.Program.Compare")
    assert work.percent("[unnamed JIT code]") + work.percent(".dll+0x") < 2, work
