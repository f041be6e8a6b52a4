"""What the server's tests share. Their fixtures are in e2e/conftest.py."""

import itertools
import json
import subprocess

import pytest

from support.wick import ROOT, TOOLS, fold

PROGRAMS = ROOT / "tests" / "programs" / "fleet"
# 2026-01-31T03:00:00Z
EPOCH = 1769828400
DATABASES = (f"test{number}" for number in itertools.count())


def counts(source, *selection, **options):
    """Each stack's number of samples, by its folded text."""
    stacks = fold(getattr(source, "url", source), "--value", "samples", *selection, **options)
    return {";".join(frames): count for frames, count in stacks.items()}


def pyroscope_call(server, method, **request):
    """One call with Pyroscope's generated Go client; a failure raises with its code and message."""
    client = TOOLS / "bin" / "pyroscope-client"
    if not client.exists():
        pytest.skip("building Pyroscope's client needs Go 1.21 or later")
    result = subprocess.run(
        [client, server.url, method],
        input=json.dumps(request),
        capture_output=True,
        text=True,
        timeout=120,
    )
    if result.returncode:
        raise RuntimeError(result.stderr)
    return json.loads(result.stdout)
