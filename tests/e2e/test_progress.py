"""The line that a slow read shows on a terminal."""

import os
import pty
import select
import subprocess
from contextlib import suppress

import pytest

from support.wick import WICK, wait_until

pytestmark = pytest.mark.portable
ERASE = b"\r\x1b[K"
LINE = b"main;work 1\n"


def start_fold(errors, terminal_type="xterm"):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
    return subprocess.Popen([WICK, "fold"], bufsize=0, env={**os.environ, "TERM": terminal_type}, **pipes)


def read_to_end(terminal):
    shown = b""
    # A terminal whose other side is closed gives an error, not an empty read.
    with suppress(OSError):
        while more := os.read(terminal, 4096):
            shown += more
    os.close(terminal)
    return shown


def test_a_slow_read_shows_progress_only_on_a_terminal_and_erases_it():
    (dumb, dumb_side), (terminal, terminal_side) = pty.openpty(), pty.openpty()
    with start_fold(subprocess.PIPE) as piped, start_fold(dumb_side, "dumb") as plain:
        # More than a pipe holds, so these two are reading before the third starts, and are the slower.
        for reader in piped, plain:
            reader.stdin.write(LINE * 100_000)
        with start_fold(terminal_side) as shown:
            os.close(dumb_side)
            os.close(terminal_side)
            fed = []

            def feed():
                fed.append(shown.stdin.write(LINE))
                return select.select([terminal], [], [], 0)[0]

            wait_until(feed, "the progress line")
            assert shown.communicate(timeout=60)[0] == b"main;work %d\n" % len(fed)
        assert piped.communicate(LINE, timeout=60) == (b"main;work 100001\n", b"")
        assert plain.communicate(LINE, timeout=60)[0] == b"main;work 100001\n"
    assert read_to_end(dumb) == b""
    *updates, after = read_to_end(terminal).split(ERASE)
    assert {update.split(b": ")[0] for update in updates} == {b"reading standard input"}
    assert after == b""
