"""Runs the viewer's TypeScript tests: its logic on Node.js, and the page in Chromium."""

import os
import subprocess

import pytest

from support.node import find_node
from support.wick import ROOT, WICK

WEB = ROOT / "web"


@pytest.mark.parametrize("name", sorted(str(path.relative_to(WEB)) for path in WEB.glob("test/*/*.test.ts")))
def test_typescript(name):
    environment = {**os.environ, "WICK": str(WICK.resolve())}
    if "/browser/" in name:
        environment["NODE"] = str(find_node())  # Playwright needs a newer one than Debian 12's
    result = subprocess.run([WEB / "run", name], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
