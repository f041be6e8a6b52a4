"""Finds the JDKs to test, and compiles the Java workloads."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.recording import PROGRAMS, build
from support.wick import ROOT, TOOLS

VERSIONS = (11, 17, 21, 25)
SOURCES = [*sorted((PROGRAMS / "java").glob("*.java")), ROOT / "examples" / "java-cache" / "Cache.java"]


@dataclass(frozen=True)
class Jdk:
    version: int
    home: Path

    def tool(self, name):
        return self.home / "bin" / name

    def java(self, *arguments, collector="G1"):
        """The command that runs a workload. The collector is named because a small machine's default is Serial."""
        options = ["-Xmx512m", "-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", "-cp", classes()]
        return [self.tool("java"), *options, *arguments]

    def jni_library(self):
        include = self.home / "include"
        return build("java/split_jni.c", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux", name="libsplit.so")


@functools.cache
def system_jdk():
    javac = shutil.which("javac")
    assert javac, "no JDK is installed; run scripts/setup test"
    printed = subprocess.run([javac, "-version"], capture_output=True, text=True, check=True).stdout
    return Jdk(int(re.search(r"javac (\d+)", printed)[1]), Path(javac).resolve().parents[1])


def jdk_of(version):
    if version == system_jdk().version:
        return system_jdk()
    home = TOOLS / "jdk" / str(version)
    assert home.exists(), f"JDK {version} is not installed; run scripts/setup matrix"
    return Jdk(version, home)


def case(version, *values):
    """Parameters of a test, which belongs to the matrix unless it is for the system's JDK."""
    is_system = version == system_jdk().version
    return pytest.param(version, *values, marks=[] if is_system else [pytest.mark.matrix])


@functools.cache
def classes():
    key = hashlib.sha256(b"".join(source.read_bytes() for source in SOURCES)).hexdigest()[:16]
    folder = ROOT / "build" / "programs" / key
    if not folder.exists():
        unfinished = folder.with_name(f"{key}.{os.getpid()}")
        javac = system_jdk().tool("javac")
        subprocess.run([javac, "-encoding", "utf8", "--release", "11", "-d", unfinished, *SOURCES], check=True)
        try:
            unfinished.rename(folder)
        except OSError:  # another test got there first
            shutil.rmtree(unfinished)
    return folder


def line_of(file, remark):
    """The number of the line of a workload that ends in this comment."""
    lines = (PROGRAMS / "java" / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {remark}"))
