"""`wick record -- COMMAND`: streams, status, signals, files and bad input."""

import os
import pty
import signal
import subprocess
import sys
import time

import pytest

from support.places import AS_NOBODY, NOBODY, fill, public_folder, small_disk
from support.recording import build, on_both_engines, record, recording, require, running
from support.wick import WICK, events, fold, wait_until, wick, wick_json


@on_both_engines
@pytest.mark.parametrize("ending, status", [("3", 3), ("crash", 128 + signal.SIGSEGV)])
def test_any_ending_leaves_a_profile_and_its_status(engine, ending, status, spin, tmp_path):
    output = tmp_path / "out.wick"
    record(engine, output, "--", spin, 0.2, ending, status=status)
    assert fold(output).percent("main", "work") > 80
    expected = {"status": 3} if status == 3 else {"signal": signal.SIGSEGV, "cause": "crash"}
    assert [event["fields"] for event in events(output, "--type", "exit")] == [expected]


@pytest.mark.parametrize("engine, send", [("bpf", os.killpg), ("bpf", os.kill), ("ptrace", os.killpg)])
def test_an_interrupt_reaches_the_command_exactly_once(engine, send, spin, tmp_path):
    output = tmp_path / "out.wick"
    with recording(engine, output, "--", spin, 60, "signals") as recorder:
        wait_until(output.exists, "the first chunk")
        send(recorder.pid, signal.SIGINT)
        assert recorder.wait(60) == 1  # the command's count of interrupts
    assert fold(output).percent("main", "work") > 80


@on_both_engines
def test_killing_wick_leaves_a_profile_and_a_running_command(engine, spin, tmp_path):
    output = tmp_path / "out.wick"
    with recording(engine, output, "--", "sh", "-c", '"$0" 0.3 stay; echo survived', spin) as recorder:
        assert [recorder.stdout.readline() for _ in range(2)] == ["ready\n", "done\n"]
        wait_until(lambda: output.exists() and fold(output).having("work"), "a chunk with samples")
        recorder.kill()
        recorder.stdin.close()
        assert recorder.stdout.readline() == "survived\n"
    assert fold(output).having("main", "work")


def test_after_the_duration_the_files_are_written_and_the_command_runs_on(spin, tmp_path):
    page = tmp_path / "out.html"
    with running(WICK, "record", "-d", "0.2s", "-o", page, "--", "sh", "-c", "read line; exit 5") as recorder:
        assert any("runs on" in line for line in recorder.stderr)
        assert page.exists()
        recorder.stdin.close()
        assert recorder.wait(60) == 5


@on_both_engines
def test_the_command_s_surroundings_are_left_alone(engine, tmp_path):
    script = "cat; echo error >&2; ls /proc/self/fd; ulimit -n; grep -E '^Sig(Blk|Ign)' /proc/self/status"
    plain = subprocess.run(["sh", "-c", script], input="input\n", capture_output=True, text=True)
    recorded = record(engine, tmp_path / "out.wick", "--quiet", "--", "sh", "-c", script, stdin="input\n")
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)


def test_default_files_move_older_ones_aside(spin, tmp_path):
    summary = wick("record", spin, 0.3, cwd=tmp_path).stderr
    assert all(word in summary for word in ("work", "% truncated", "% unnamed", "% lost", "profile.html"))
    first = (tmp_path / "profile.wick").read_bytes()
    wick("record", "--", "./absent", cwd=tmp_path, status=1)
    assert sorted(os.listdir(tmp_path)) == ["profile.html", "profile.wick"]
    wick("record", "--", "true", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["profile.html", "profile.html.old", "profile.wick", "profile.wick.old"]
    assert (tmp_path / "profile.wick.old").read_bytes() == first


def test_several_outputs_hold_the_same_samples(spin, tmp_path):
    wick("record", "-o", "a.folded", "-o", "a.pb.gz", "-o", "a.wick", "-o", "a.svg", spin, 0.2, cwd=tmp_path)
    assert len({fold(tmp_path / name).total for name in ("a.folded", "a.pb.gz", "a.wick")}) == 1
    assert "work" in (tmp_path / "a.svg").read_text()


def test_secrets_are_recorded_only_on_request(spin, tmp_path):
    def everything_in_recording(*flags):
        environment = {**os.environ, "TOKEN": "environment-secret"}
        wick("record", *flags, "-o", tmp_path / "out.wick", "--", spin, 0.1, "0-argument-secret", env=environment)
        return "".join(wick(command, tmp_path / "out.wick", "--json").stdout for command in ("info", "events"))

    assert "secret" not in everything_in_recording()
    requested = everything_in_recording("--command-lines")
    assert "argument-secret" in requested and "environment-secret" not in requested


def test_a_terminal_shows_a_status_line(tmp_path):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(WICK, [WICK, "record", "-o", tmp_path / "out.wick", "--", "sleep", "60"])
    shown = b""
    while shown.count(b"recording: ") < 2:
        shown += os.read(terminal, 4096)
    assert b"\n" not in shown[shown.index(b"recording: ") :]
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGINT
    os.close(terminal)
    assert wick_json("info", tmp_path / "out.wick")["events"]["exit"] == 1


def test_the_summary_gives_a_remedy_for_a_stripped_program(tmp_path):
    summary = wick("record", "-F", 499, "-o", tmp_path / "out.wick", build("spin.c", "-s"), 0.3).stderr
    assert "spin, which is stripped" in summary and "DEBUGINFOD_URLS" in summary


@on_both_engines
def test_under_sudo_the_command_and_the_files_are_the_caller_s(engine, spin):
    with public_folder(spin) as folder:
        sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
        command = ["sh", "-c", "id -u; echo $USER; exec ./spin 0.2"]
        result = record(engine, "a.wick", "-o", "a.html", "--user", "nobody", "--", *command, cwd=folder, env=sudo)
        assert result.stdout.split() == [str(NOBODY), "nobody", "ready"]
        assert {(folder / name).stat().st_uid for name in ("a.wick", "a.html")} == {NOBODY}
        assert fold(folder / "a.wick").percent("main", "work") > 60


def test_without_privileges_auto_falls_back_in_one_line(spin):
    require("ptrace")
    with public_folder(spin) as folder:
        command = [*AS_NOBODY, "./wick", "record", "-q", "--", "./spin", "0.3"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        (notice,) = result.stderr.splitlines()
        assert "ptrace engine" in notice and "kernel frames" in notice and "sudo" in notice
        assert wick_json("info", folder / "profile.wick")["engine"] == "ptrace"
        assert fold(folder / "profile.wick").percent("_start", "main", "work") > 80


def test_a_script_whose_interpreter_is_missing_is_not_said_to_be_missing_itself(tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/no/such/shell\n")
    script.chmod(0o755)
    assert "interpreter is missing" in wick("record", "--", script, cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        (["--", "no-such-program"], 1, "no-such-program: command not found"),
        (["--", "./absent"], 1, "./absent: No such file"),
        (["--", "/etc/passwd"], 1, "Permission denied"),
        (["-p", "4194303"], 1, "no such process: 4194303"),
        (["--cgroup", "/no/such/group"], 1, "cannot open cgroup"),
        (["--user", "no-such-user", "true"], 1, "no user named no-such-user"),
        (["-o", "absent/a.wick", "touch", "ran"], 1, "absent/a.wick: No such file"),
        (["-o", "a.unknown", "touch", "ran"], 2, "a.unknown"),
        ([], 2, "say what to record"),
        (["-p", "4194303", "--", "true"], 2, "only one of"),
        (["-p", "12x"], 2, "not a process id"),
        (["-e", "cpu,ofcpu", "true"], 2, "did you mean offcpu"),
        (["-F", "0", "true"], 2, "-F must be"),
        (["--label", "version", "true"], 2, "KEY=VALUE"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(arguments, status, cause, tmp_path):
    (message,) = wick("record", "--engine", "ptrace", *arguments, status=status, cwd=tmp_path).stderr.splitlines()
    assert cause in message
    assert not os.listdir(tmp_path)


def test_a_full_disk_keeps_what_was_recorded(tmp_path):
    busy = [sys.executable, "-c", "import select\nwhile not select.select([0], [], [], 0)[0]: sum(range(999))"]
    with small_disk(tmp_path / "disk", "256k") as disk:
        output = disk / "out.wick"
        with running(WICK, "record", "-o", output, "--", *busy, env={**os.environ, "TMPDIR": tmp_path}) as recorder:
            wait_until(output.exists, "the first chunk")
            fill(disk)
            message = next(line for line in recorder.stderr if "No space left" in line)
            recorder.stdin.close()
            assert recorder.wait(60) == 1
        kept = wick("fold", output)
        (rescued,) = tmp_path.glob("profile-*.wick")
        assert str(rescued) in message and not kept.stderr
        assert 0 < fold(output).total <= fold(rescued).total


def test_a_command_that_survives_interrupts_runs_on_with_its_files_written(tmp_path):
    page = tmp_path / "out.html"
    stubborn = "trap 'echo interrupted' INT; echo ready; until [ -e done ]; do sleep 0.05; done; exit 6"
    with running(WICK, "record", "-o", page, "--", "sh", "-c", stubborn, cwd=tmp_path) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        for _ in range(2):
            os.kill(recorder.pid, signal.SIGINT)
            assert recorder.stdout.readline() == "interrupted\n"
            time.sleep(0.3)  # two in one instant count as one
        assert any("runs on" in line for line in recorder.stderr) and page.exists()
        (tmp_path / "done").touch()
        assert recorder.wait(60) == 6
