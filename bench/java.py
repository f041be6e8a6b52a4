"""The Java workloads and async-profiler, for any benchmark."""

from __future__ import annotations

import functools
import subprocess
import zipfile
from pathlib import Path

from bench.harness import DATA, ROOT, TOOLS

PEER = TOOLS / "async-profiler"
CONVERTER = PEER / "jfr-converter-4.1.jar"


@functools.cache
def classes() -> Path:
    """Steady (fixed work in a deep stack), Cache (the example), and the tests' workloads."""
    folders = (ROOT / "bench" / "programs", ROOT / "examples" / "java-cache", ROOT / "tests" / "programs" / "java")
    sources = [source for folder in folders for source in sorted(folder.glob("*.java"))]
    subprocess.run(["javac", "-encoding", "utf8", "-d", DATA / "classes", *sources], check=True)
    return DATA / "classes"


def java(*arguments: object) -> list[str]:
    """The command for JVM options, if any, and then a workload with its arguments."""
    return ["java", "-Xms512m", "-Xmx512m", "-XX:+UseG1GC", "-cp", str(classes()), *map(str, arguments)]


def async_profiler(options: str) -> str:
    """The JVM option that starts async-profiler, as in async_profiler("event=cpu,file=out.collapsed")."""
    library = PEER / "linux-x64" / "libasyncProfiler.so"
    if not library.exists():
        with zipfile.ZipFile(PEER / "async-profiler-4.1.jar") as jar:
            jar.extract("linux-x64/libasyncProfiler.so", PEER)
    return f"-agentpath:{library}=start,{options}"
