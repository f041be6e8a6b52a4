"""The shell blocks of the README and docs/ are run, and commands in their text have their flags checked."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.manual import PAGES, commands, shell_blocks
from support.node import find_node
from support.places import OWN_PID_NAMESPACE, require_namespaces
from support.recording import build
from support.wick import ROOT, TOOLS, WICK, wick

READERS_FILES = {
    "app.py": "import time\nkept = []\nwhile time.process_time() < 0.3: kept.append(bytes(2000))\n",
    "app.js": "let kept; while (process.cpuUsage().user < 3e5) kept = new Array(1000).fill(0);\n",
    "package.json": '{"scripts": {"start": "node app.js"}}',
    "busy.py": "print('ready', flush=True)\nwhile True: pass\n",
    "read.txt": "a-token-that-may-read\n",
    "write.txt": "a-token-that-may-write\n",
    ".curlrc": "fail\n",
}


def wick_commands(page):
    """The arguments of each use of wick, in a block or in the text, up to the program that it runs."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    inline = [span.replace("\\|", "|") for span in re.findall(r"`([^`]+)`", prose) if "wick " in span]
    for line in sum(shell_blocks(page), inline):
        words = shlex.split(line, comments=True)
        for at, word in enumerate(words[:-1]):
            if word in ("wick", "build/wick") and words[at + 1].isalpha() and words[at + 1].islower():
                rest = words[at + 1 :]
                yield rest[: min(index for index, word in enumerate([*rest, "|"]) if word in ("|", "--", ">", "&"))]


def page_name(page):
    return str(page.relative_to(ROOT))


def test_every_command_and_flag_exists():
    uses = {tuple(arguments) for page in PAGES for arguments in wick_commands(page)}
    assert len(uses) > 50
    messages = {" ".join(arguments): wick(*arguments, "x", "--help", status=None).stderr for arguments in uses}
    assert {command: text for command, text in messages.items() if re.search("no flag|no command", text)} == {}


def test_every_link_leads_to_a_file():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert [(page_name(page), link) for page, link in links if not (page.parent / link).exists()] == []


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """What the pages take the reader to have: programs, their recordings, a flight recorder's folder and keys."""
    folder = tmp_path_factory.mktemp("manual")
    for name, text in READERS_FILES.items():
        (folder / name).write_text(text)
    demo = (ROOT / "examples/demo/demo.c").read_text()
    for name, source in {"long": demo, "program": demo.replace("2 * CLOCKS_PER_SEC", "CLOCKS_PER_SEC / 3")}.items():
        subprocess.run(["cc", "-O1", "-xc", "-", "-o", folder / name], input=source, text=True, check=True)
    shutil.copy(folder / "program", folder / "server")
    shutil.copy(build("spin.c"), folder / "shop")
    wick("agent", "--dir", "ring", "--", "./long", cwd=folder)
    for name in "profile.wick", "before.wick", "after.wick":
        wick("dump", "ring", "-o", name, cwd=folder)
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*certify.split(), "-keyout", "key.pem", "-out", "chain.pem"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=page_name)
def test_the_pages_commands_run(page, readers_folder, tmp_path):
    require_namespaces()
    path = [WICK.parent, TOOLS / "venv" / "bin", os.environ["PATH"]]
    if any("node " in command for command in commands(page)):
        path.insert(-1, Path(find_node()).parent)
    folder = shutil.copytree(readers_folder, tmp_path / "reader")
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "node_modules").symlink_to(TOOLS / "node-tools" / "node_modules")
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")} | {
        "PATH": ":".join(map(str, path)),
        "PYTHONPATH": str(ROOT / "tests"),
        "CURL_HOME": str(folder),
        "SSL_CERT_FILE": str(folder / "chain.pem"),
        "npm_config_offline": "true",
    }
    command = [*OWN_PID_NAMESPACE, "--net", "--cgroup", sys.executable, "-m", "support.manual", page]
    result = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=170
    )
    assert result.returncode == 0, result.stderr
