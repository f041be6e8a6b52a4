"""The commands in the README and docs/ are run where they can be, and have their flags checked where they cannot."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from support.wick import ROOT, WICK, wick

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These need the reader's own process, server or whole machine. The tests of each feature run their like.
NEEDS_THE_WORLD = re.compile(r"sudo |-p |--all|--cgroup|wick (agent|serve)|https?:|&$|\d\d:\d\d|npm |dotnet|go run|\$")
BUSY = {
    "app.py": "import time\nkept = []\nwhile time.process_time() < 0.3: kept.append(bytes(2000))\n",
    "app.js": "let kept; while (process.cpuUsage().user < 3e5) kept = new Array(1000).fill(0);\n",
}


def shell_lines(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [line for block in blocks for line in block.replace("\\\n", " ").splitlines() if line.strip()]


def wick_commands(page):
    """The arguments of each use of wick, in a block or in the text, up to the program that it runs."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    inline = [span.replace("\\|", "|") for span in re.findall(r"`([^`]+)`", prose) if "wick " in span]
    for line in shell_lines(page) + inline:
        words = shlex.split(line, comments=True)
        for at, word in enumerate(words[:-1]):
            if word in ("wick", "build/wick") and words[at + 1].isalpha() and words[at + 1].islower():
                rest = words[at + 1 :]
                yield rest[: min(index for index, word in enumerate([*rest, "|"]) if word in ("|", "--", ">", "&"))]


def page_name(page):
    return str(page.relative_to(ROOT))


def test_every_command_and_flag_exists():
    commands = {tuple(arguments) for page in PAGES for arguments in wick_commands(page)}
    assert len(commands) > 50
    messages = {" ".join(arguments): wick(*arguments, "x", "--help", status=None).stderr for arguments in commands}
    assert {command: text for command, text in messages.items() if re.search("no flag|no command", text)} == {}


def test_every_link_leads_to_a_file():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert [(page_name(page), link) for page, link in links if not (page.parent / link).exists()] == []


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """What the pages take the reader to have: a program, its recordings, and a flight recorder's folder."""
    folder = tmp_path_factory.mktemp("manual")
    source = (ROOT / "examples/demo/demo.c").read_text().replace("2 * CLOCKS_PER_SEC", "CLOCKS_PER_SEC / 3")
    subprocess.run(["cc", "-O1", "-xc", "-", "-o", folder / "program"], input=source, text=True, check=True)
    for name, text in BUSY.items():
        (folder / name).write_text(text)
    wick("agent", "--dir", "ring", "--", "sh", "-c", "./program; sleep 1; ./program", cwd=folder)
    wick("dump", "ring", "-o", "profile.wick", cwd=folder)
    for copy, original in {"before.wick": "profile.wick", "after.wick": "profile.wick"}.items():
        shutil.copy(folder / original, folder / copy)
    for name in "server", "app":
        shutil.copy(folder / "program", folder / name)
    return folder


def runnable_lines(page):
    """Lines that read profile.wick are left out once the line that records it has been."""
    has_recording = True
    for line in shell_lines(page):
        command = line.split("  #")[0].strip()
        is_runnable = command.startswith(("wick ", "javac ")) and not NEEDS_THE_WORLD.search(command)
        if "wick record" in command and ("-p " not in command or command.endswith("&")):
            has_recording = is_runnable
        if is_runnable and (has_recording or "profile.wick" not in command):
            yield command.replace("/var/lib/wick", "ring")


@pytest.mark.parametrize("page", [page for page in PAGES if any(runnable_lines(page))], ids=page_name)
def test_the_pages_commands_run(page, readers_folder, tmp_path):
    folder = shutil.copytree(readers_folder, tmp_path / "reader")
    (folder / "examples").symlink_to(ROOT / "examples")
    environment = {**os.environ, "PATH": f"{WICK.parent}:/usr/bin:{os.environ['PATH']}"}
    for line in runnable_lines(page):
        result = subprocess.run(["bash", "-c", line], cwd=folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, f"{line}\n{result.stderr}"
