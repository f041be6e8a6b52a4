"""Limits of the oldest supported kernel's verifier that the running one may not have."""

import re
import shutil
import subprocess

import pytest

from support.wick import ROOT

MOST_FRAMES = 8


def call_graph(path):
    listing = subprocess.run(["llvm-objdump", "-dr", path], capture_output=True, text=True, check=True).stdout
    graph = {}
    for line in listing.splitlines():
        if (label := re.match(r"[0-9a-f]+ <(?!LBB)(\w+)>:", line)) is not None:
            callees = graph.setdefault(label[1], set())
        elif (call := re.search(r"R_BPF_64_32\s+(\w+)", line)) is not None:
            callees.add(call[1])
    return graph


def longest_chain(graph, function):
    return [function, *max((longest_chain(graph, callee) for callee in graph[function]), key=len, default=[])]


@pytest.mark.parametrize("runtime", ["native", "python", "v8", "hotspot"])
def test_no_call_chain_is_too_deep_for_linux_6_1(runtime):
    if not shutil.which("llvm-objdump"):
        pytest.skip("llvm-objdump is not installed")
    graph = call_graph(ROOT / "build" / "generated" / f"bpf_walker_{runtime}.o")
    chain = ["the program itself", *longest_chain(graph, "advance")]
    assert 3 < len(chain) <= MOST_FRAMES, "make one of these a WALK_INLINE"
