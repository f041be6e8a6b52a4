"""Recording what is already running: -p, --cgroup and --all, and the `doctor` and `top -p` commands."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

from support.places import AS_NOBODY, OWN_PID_NAMESPACE, in_cgroup, new_cgroup, public_folder, require_namespaces
from support.recording import build, on_both_engines, recording, require, running
from support.wick import WICK, fold, wait_until, wick

CONTAINER = "0123456789ab" + "c" * 52


def processes_in(output):
    return {frames[0] for frames in fold(output)}


@on_both_engines
def test_attaching_after_the_main_thread_has_exited_until_interrupted(engine, spin, tmp_path):
    output = tmp_path / "out.wick"
    with running(spin, 60, "headless") as target:
        wait_until(lambda: ") Z " in Path(f"/proc/{target.pid}/stat").read_text(), "the main thread to exit")
        with recording(engine, output, "-p", target.pid) as recorder:
            wait_until(output.exists, "the first chunk")
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
        assert target.poll() is None
    stacks = fold(output)
    assert stacks.percent("spin", "work") > 95 and stacks.percent("[truncated") < 5


@on_both_engines
def test_attaching_takes_old_and_new_children_and_ends_with_the_process(engine, spin, tmp_path):
    output = tmp_path / "out.wick"
    script = '"$0" 60 & read line; kill $!; "$1" 0.4'
    with running("sh", "-c", script, build("spin.c", name="older"), build("spin.c", name="newer")) as parent:
        parent.stdout.readline()
        with recording(engine, output, "-p", parent.pid) as recorder:
            wait_until(output.exists, "the first chunk")
            parent.stdin.close()
            assert recorder.wait(60) == 0
    assert fold(output).having("older", "main", "work") and fold(output).having("newer", "main", "work")


@on_both_engines
def test_a_cgroup_is_recorded_with_its_labels_and_nothing_else(engine, spin, tmp_path):
    output = tmp_path / "out.wick"
    with new_cgroup() as group, running(build("spin.c", name="outsider"), 60):
        with running(*in_cgroup(group / "shop.service", spin, 60)) as service:
            service.stdout.readline()
            with recording(engine, output, "--cgroup", group) as recorder:
                wait_until(output.exists, "the first chunk")
                service.kill()
                late = in_cgroup(group / f"docker-{CONTAINER}.scope", build("spin.c", name="late"), "0.7")
                subprocess.run(late, check=True, capture_output=True)
                recorder.terminate()
                assert recorder.wait(60) == 0
    assert {"spin", "late"} <= processes_in(output) <= {"spin", "late", "sh"}
    assert fold(output, "--label", "service=shop", "--label", "unit=shop.service").percent("spin", "main", "work") > 90
    assert fold(output, "--label", f"container={CONTAINER[:12]}").percent("late", "main", "work") > 90


@on_both_engines
def test_all_means_this_pid_namespace(engine, spin, tmp_path):
    require(engine)
    require_namespaces()
    script = f'mkfifo ready; "$1" 60 > ready & read line < ready; "$0" record --engine {engine} --all -d 1s -o out.wick'
    with running(build("spin.c", name="outsider"), 60):
        subprocess.run([*OWN_PID_NAMESPACE, "sh", "-c", script, WICK, spin], cwd=tmp_path, check=True, timeout=60)
    assert "outsider" not in processes_in(tmp_path / "out.wick")
    assert fold(tmp_path / "out.wick", "--label", "process=spin").percent("_start", "main", "work") > 90


def test_another_user_s_process_is_refused_with_the_remedy(spin):
    with public_folder() as folder, running(spin, 0, "stay") as target:
        command = [*AS_NOBODY, "./wick", "record", "-p", str(target.pid)]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1 and "no permission" in message and "sudo" in message


def test_a_replaced_library_is_walked_without_privileges():
    require("ptrace")
    plugin = build("stress_plugin.c", "-shared", "-fPIC", name="libplugin.so")
    with public_folder(plugin, build("stress.c")) as folder:
        with running(*AS_NOBODY, "./stress", "hold", "./libplugin.so", cwd=folder) as target:
            target.stdout.readline()
            (folder / "libplugin.so").unlink()
            shutil.copy(build("stress_plugin.c", "-shared", "-fPIC", "-DWORK=impostor"), folder / "libplugin.so")
            command = [*AS_NOBODY, "./wick", "record", "-p", str(target.pid), "-d", "0.7s"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        assert fold(folder / "profile.wick").percent("main", "run", "plugin_work") > 90


def test_doctor_describes_the_machine_and_a_process():
    with running(build("spin.c", "-s"), 0, "stay") as target:
        target.stdout.readline()
        report = wick("doctor", "-p", target.pid).stdout
    rows = {line[8:24].strip(): (line[:8].strip(), line[25:]) for line in report.splitlines() if line.startswith("  ")}
    assert rows["ptrace engine"][0] == rows["unwind tables"][0] == "ok"
    assert rows["runtime"] == ("ok", "native code")
    assert rows["symbols"][0] == "note" and "spin" in rows["symbols"][1]
    assert "no such process" in wick("doctor", "-p", 4194303, status=1).stderr


def test_top_watches_a_running_process(spin):
    with running(spin, 60) as target:
        target.stdout.readline()
        tables = wick("top", "-p", target.pid, "-d", "1.3s", "--by", "total", "--focus", "work").stdout
        assert tables.count(" engine, ") >= 1 and "work" in tables
        ranking = json.JSONDecoder().raw_decode(wick("top", "-p", target.pid, "-d", "0.5s", "--json").stdout)[0]
        assert "work" in [row["name"] for row in ranking["rows"][:2]]
