"""Runs the viewer's TypeScript tests: its logic on Node.js, and the page in Chromium."""

import os
import subprocess

import pytest

from support.wick import ROOT, WICK

WEB = ROOT / "web"


def run_typescript(name, *arguments):
    environment = {**os.environ, "WICK": str(WICK.resolve())}
    result = subprocess.run([WEB / "run", name, *arguments], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", sorted(str(path.relative_to(WEB)) for path in WEB.glob("test/*/*.test.ts")))
def test_typescript(name):
    run_typescript(name)
