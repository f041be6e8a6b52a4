"""Types a page's shell commands as its reader would: python -m support.manual PAGE, in the reader's folder.

Run it as the first process of new PID, network and cgroup namespaces. There `--all` means these commands alone, every
port is free, and nothing outlives the page.
"""

import fcntl
import os
import re
import socket
import struct
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from support.wick import ROOT, fold, timestamp_ns, wait_until, wick_json

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# scripts/check-release, scripts/verify-under-systemd and test_serve_stores.py run their like, Docker's apart.
NOT_TYPED = re.compile(r"^make |docker |systemctl |--clickhouse ")
SERVER = "http://127.0.0.1:4040"
# The pages' times of day, as parts of the way through the reader's ring.
INCIDENT = {"02:00": 0, "02:10": 0.5, "02:55": 0.4, "03:00": 0.5, "03:10": 1}


def shell_blocks(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [[line.split("  #")[0].strip() for line in block.replace("\\\n", " ").splitlines()] for block in blocks]


def commands(page):
    """A block that starts a job is one command, since its lines need one shell."""
    for block in shell_blocks(page):
        lines = [line for line in block if line and not NOT_TYPED.search(line)]
        yield from ["\n".join(lines)] if any(re.search(r" &( |$)", line) for line in lines) else lines


def bring_up_loopback():
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


def time_in_ring(part):
    info = wick_json("info", "ring")
    start = timestamp_ns(info["start"]) / 1e9
    return datetime.fromtimestamp(start + part * info["duration_s"]).strftime("%H:%M:%S.%f")


def run(command):
    result = subprocess.run(["bash", "-ec", command], capture_output=True, text=True, errors="replace")
    # Allocations are sampled at random, so a short program may have none.
    is_empty = re.search(r"no (?!alloc|heap)\w+ samples are selected", result.stderr)
    assert result.returncode == 0 and not is_empty, f"{command}\n{result.stderr}"


def record_with_perf():
    command = ["perf", "record", "-N", "-e", "cpu-clock", "-g", "-o", "perf.data", "./program"]
    return subprocess.run(command, capture_output=True).returncode == 0


class Reader:
    def __init__(self):
        self.busy = {}  # by what in a command calls for it
        self.services = []
        self.times = {shown: time_in_ring(part) for shown, part in INCIDENT.items()}

    def keep_busy(self, command):
        """Starts the processes that a command takes the reader to have. Each prints a line once it is at work."""
        for need, program in {
            r"\b1234\b|--all": ["./shop", "1000"],
            r"pgrep .*node": ["node", "-e", "fs.writeSync(1, 'ready\\n'); for (;;);"],
            r"pgrep .*gunicorn": ["gunicorn", "--log-level", "error", "busy"],
        }.items():
            if not re.search(need, command):
                continue
            if need not in self.busy:
                self.busy[need] = subprocess.Popen(program, stdout=subprocess.PIPE)
                assert self.busy[need].stdout.readline() == b"ready\n"
            return self.busy[need].pid
        return None

    def adapt(self, command):
        command = command.replace("1234", str(self.keep_busy(command))).replace("-d 30s", "-d 1s")
        if re.fullmatch(r"wick (record|top) .*-p \d+", command):
            command += " -d 1s"  # for Ctrl-C
        command = re.sub(r"\b\d\d:\d\d\b", lambda shown: self.times[shown[0]], command)
        return command.replace("sudo ", "").replace("/var/lib/wick", "ring").replace("profiles.example", "localhost")

    def start_service(self, command):
        """Leaves a command running, as in another terminal, and waits until it has something to show."""
        if command.startswith("wick serve"):
            self.stop_services()
        service = subprocess.Popen(["bash", "-c", f"exec {command}"], stderr=subprocess.PIPE, text=True)
        self.services.append(service)
        said = []
        while not re.search("listening on|recording into", "".join(said)):
            said.append(service.stderr.readline())
            assert said[-1], f"{command}\n{''.join(said)}"
        if command.startswith("wick agent"):
            source = SERVER if "--push" in command else "ring"
            wait_until(lambda: fold(source, "--label=service=shop").having("main", "work"), f"samples in {source}")

    def stop_services(self):
        while self.services:
            service = self.services.pop()
            service.terminate()
            assert service.wait(60) == 0, service.stderr.read()

    def type(self, command):
        command = self.adapt(command)
        if command.startswith(("wick agent", "wick serve")):
            self.start_service(command)
            return
        if SERVER in command and not self.services:
            self.start_service("wick serve --dir profiles")
        if "perf script" not in command or record_with_perf():  # perf is refused on some machines
            run(command)


if __name__ == "__main__":
    assert os.getpid() == 1, "this must have a PID namespace of its own"
    bring_up_loopback()
    reader = Reader()
    for each in commands(Path(sys.argv[1])):
        reader.type(each)
    reader.stop_services()
