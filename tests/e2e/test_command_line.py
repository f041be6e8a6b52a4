"""Help, man pages and completions."""

import re
import subprocess

import pytest

from support.wick import wick

pytestmark = pytest.mark.portable


def commands():
    return re.findall(r"^  ([a-z]+)  ", wick("--help").stdout.split("Examples")[0], re.MULTILINE)


def test_version_and_mistyped_commands():
    assert re.fullmatch(r"wick \d+\.\d+\.\d+\n", wick("--version").stdout)
    assert "did you mean `wick flame`" in wick("falme", status=2).stderr
    assert "Usage" in wick(status=2).stdout


def test_every_command_has_help_with_examples_and_a_clean_man_page():
    assert "flame" in commands()
    for command in commands():
        assert f"wick {command}" in wick(command, "--help").stdout.split("Examples:")[1]
        page = wick("help", "--man", command).stdout
        rendered = subprocess.run(["groff", "-k", "-man", "-Tutf8", "-ww"], input=page, capture_output=True, text=True)
        assert (rendered.stderr, f"wick-{command}" in rendered.stdout) == ("", True)


@pytest.mark.parametrize(
    ("shell", "ask"),
    [
        ("bash", "COMP_WORDS=(wick top --fo); COMP_CWORD=2; _wick; echo $COMPREPLY"),
        ("fish", "complete --do-complete 'wick top --fo'"),
    ],
)
def test_shells_complete_flags(shell, ask):
    script = wick("help", "--completions", shell).stdout
    assert subprocess.run([shell, "-c", script + ask], capture_output=True, text=True).stdout.startswith("--focus")


def test_zsh_is_offered_the_commands_flags():
    script = wick("help", "--completions", "zsh").stdout
    ask = '_arguments() { print -l -- "$@" }; words=(wick top --fo); CURRENT=3\n'
    offered = subprocess.run(["zsh", "-fc", ask + script], capture_output=True, text=True, check=True).stdout
    assert "*--focus[keep stacks" in offered and "--by[" in offered and "--flamechart" not in offered
