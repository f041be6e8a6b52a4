"""Surroundings that tests make for a recording: another user, a cgroup, namespaces, a small disk."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.wick import WICK, wait_until

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
OWN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


def require_namespaces():
    if subprocess.run([*OWN_PID_NAMESPACE, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make namespaces")


@contextlib.contextmanager
def public_folder(*programs):
    """A folder that any user can write, holding copies of wick and of these programs."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to become another user")
    with tempfile.TemporaryDirectory(prefix="wick-test-", dir="/tmp") as name:
        os.chmod(name, 0o777)
        for program in (WICK, *programs):
            shutil.copy(program, name)
        yield Path(name)


def own_cgroup(controller=""):
    """The folder of this process's cgroup in v2, or in v1's hierarchy for a controller. None if there is none."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [
        root
        for _, root, kind, options, *_ in mounts
        if (kind == "cgroup" and controller in options.split(",") if controller else kind == "cgroup2")
    ]
    memberships = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    paths = [path for _, controllers, path in memberships if controller in controllers.split(",")]
    return Path(roots[0] + paths[0]) if roots and paths else None


def remove_cgroup(path):
    (path / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (path / "cgroup.events").read_text(), "the cgroup to empty")
    for folder, _, _ in os.walk(path, topdown=False):
        os.rmdir(folder)


@contextlib.contextmanager
def new_cgroup():
    """An empty cgroup below the test's own. Whatever is in it afterwards is killed."""
    parent = own_cgroup()
    if not parent or not os.access(parent, os.W_OK):
        pytest.skip("this user cannot make a cgroup")
    path = Path(tempfile.mkdtemp(prefix="wick-test-", dir=parent))
    try:
        yield path
    finally:
        remove_cgroup(path)


@contextlib.contextmanager
def memory_cgroup(limit):
    """An empty cgroup, past whose `limit` in bytes the OOM killer acts. Leave it empty."""
    if parent := own_cgroup("memory"):
        settings = {"memory.limit_in_bytes": limit, "memory.swappiness": 0, "memory.oom_control": 0}
    else:
        parent, settings = own_cgroup(), {"memory.max": limit, "memory.swap.max": 0}
        # In v2 a cgroup that holds processes has no controllers for its children, so the new one goes beside it.
        if parent and (parent.parent / "cgroup.procs").exists():
            parent = parent.parent
    if not parent or not os.access(parent, os.W_OK):
        pytest.skip("this user cannot make a cgroup")
    path = Path(tempfile.mkdtemp(prefix="wick-test-", dir=parent))
    try:
        present = [name for name in settings if (path / name).exists()]
        if not present:
            pytest.skip("a new cgroup gets no memory controller here")
        for name in present:
            (path / name).write_text(str(settings[name]))
        yield path
    finally:
        wait_until(lambda: not (path / "cgroup.procs").read_text(), "the cgroup to empty")
        path.rmdir()


def in_cgroup(path, *command):
    """The command line that runs `command` inside the cgroup, which is made if need be."""
    path.mkdir(parents=True, exist_ok=True)
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', path, *command]


@contextlib.contextmanager
def small_disk(folder, size):
    """Yields the path of a file system of that size, which is mounted in a private namespace and goes with it."""
    require_namespaces()
    folder.mkdir()
    script = f'mount -t tmpfs -o size={size} none "$0" && echo mounted && exec cat'
    command = ["unshare", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        yield Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk):
    """Uses up all the room, and returns the file that holds it."""
    filler = disk / "filler"
    with open(filler, "ab", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(4096))
    return filler
