"""`wick diff` on real recordings and a real server."""

import time

from support.recording import build, record
from support.wick import wick, wick_json


def test_quiet_on_two_runs_of_one_program(tmp_path):
    runs = [tmp_path / "first.wick", tmp_path / "second.wick"]
    for run in runs:
        record("ptrace", run, "--", build("split.c"))
    wick("diff", *runs, "--fail-above", "5")


def test_two_ranges_of_a_server(server):
    now = int(time.time())
    server.ingest("shop", "main;serve 500\n", start=now - 5400)
    server.ingest("shop", "main;serve 500\nmain;rebuild 400\n", start=now - 1800)
    rows = wick_json("diff", server.url, "--last", "1h")["rows"]
    assert [(row["name"], row["significant"]) for row in rows] == [("rebuild", True), ("serve", False)]
    findings = wick_json("explain", server.url, "--last", "1h")["findings"]
    assert [finding["frame"] for finding in findings if finding["id"] == "new-in-range"] == ["rebuild"]
