"""The flight recorder's disk and memory, and how fast a window of its ring becomes a page.

WICK_BENCH_SOAK is the soak's length in seconds: 60 unless set, and 1200 for the full one.
"""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench.harness import RUNS, WICK, Command, heading, measure, report, spread
from bench.services import agent, cpu_seconds, java_service, python_service, running

SOAK_SECONDS = int(os.environ.get("WICK_BENCH_SOAK", "60"))
SPEED_UP = 8  # a two-minute segment's samples in 15 s
BUSY_HOST_CORES = 24
NODE_SERVICE = """
const rows = Array.from({length: 500}, (_, id) => ({id, name: `row ${id}`}));
setInterval(() => JSON.parse(JSON.stringify(rows)).sort((a, b) => a.name.localeCompare(b.name)), 50);
"""
CHURN = "while :; do ls -l /usr/bin | sort | gzip | wc -c; /usr/bin/python3 -c 'import json'; sleep 0.5; done"


def folder_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def record_segment(command: Command, ring: Path, cores: int = 1) -> None:
    """As many samples as that many busy cores give in two minutes."""
    with running(command) as service:
        time.sleep(3)
        with agent(ring, "-p", str(service.pid), "-F", str(99 * SPEED_UP * cores)):
            enough = cpu_seconds(service.pid) + 120 / SPEED_UP
            while cpu_seconds(service.pid) < enough:
                time.sleep(0.1)


def disk_use(name: str, command: Command, ring: Path) -> None:
    record_segment(command, ring)
    samples = json.loads(measure([WICK, "info", "--json", ring], keep_stdout=True).stdout)["kinds"]["cpu"]["samples"]
    per_hour = folder_size(ring) / samples * 99 * 3600 / 1e6
    report(name, f"{per_hour:.2f}", "5", per_hour < 5)


def page_time(load: str, segment: Path, ring: Path) -> None:
    subprocess.run(["cmake", "--build", WICK.parent, "--target", "fill_ring"], check=True, capture_output=True)
    subprocess.run([WICK.parent / "fill_ring", segment, ring], check=True)
    heading(f"Ten minutes of a six-hour ring of {load} ({folder_size(ring) / 1e6:.0f} MB) as a page, in s")
    command: Command = [WICK, "flame", ring, "--since", "3h", "--until", "3h10m", "-o", ring.with_suffix(".html")]
    times = [measure(command).wall for _ in range(RUNS)]
    report("wick flame", spread(times), "1", statistics.median(times) < 1)


def memory_mb(pid: int) -> float:
    """Resident memory of the agent and its parsers, with the kernel's BPF maps that it holds."""
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    total = 0
    for process in (pid, *children):
        with contextlib.suppress(OSError, IndexError):
            total += int(Path(f"/proc/{process}/status").read_text().split("VmRSS:")[1].split()[0]) * 1024
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            fields = dict(line.partition(":")[::2] for line in path.read_text().splitlines())
            total += int(fields["memlock"]) if "map_type" in fields else 0
    return total / 1e6


def soak(ring: Path) -> None:
    heading(f"Memory through {SOAK_SECONDS} s of Java, Node.js, Python, 200 native processes and churn, in MB")
    services = [java_service(5), python_service(200), ["node", "-e", NODE_SERVICE], ["sh", "-c", CHURN]]
    script = "exec 3<&0; " + "".join(f"{shlex.join(map(str, command))} <&3 >/dev/null & " for command in services)
    script += "for i in $(seq 50); do sleep 1d & cat <&3 & perl -e sleep & tail -f /dev/null & done; echo started; wait"
    with running(["sh", "-c", script]) as parent:
        assert parent.stdout
        parent.stdout.readline()
        with agent(ring, "-p", str(parent.pid)) as process:
            readings = []
            for _ in range(40):
                time.sleep(SOAK_SECONDS / 40)
                readings.append(memory_mb(process.pid))
    quarters = [statistics.median(readings[start : start + 10]) for start in range(0, 40, 10)]
    report("the most", f"{max(readings):.1f}", "100", max(readings) < 100)
    flat = quarters[3] < 1.05 * quarters[1]
    report("each quarter of the run", ", ".join(f"{value:.1f}" for value in quarters), "flat", flat)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        heading("Disk, in MB an hour for a busy core at 99 Hz")
        disk_use("Java", java_service(), folder / "java")
        disk_use("Python", python_service(), folder / "python")
        page_time("one busy Java core", folder / "java", folder / "six-hours")
        record_segment(java_service(), folder / "many", BUSY_HOST_CORES)
        page_time(f"{BUSY_HOST_CORES} such cores", folder / "many", folder / "full")
        soak(folder / "soak")
