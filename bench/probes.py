"""What the probes behind events cost a target. It is far below the noise of a service, so one hit is timed alone."""

from __future__ import annotations

import functools
import json
import statistics
import tempfile
from pathlib import Path

from bench.harness import WICK, Command, interleave, measure

# Each empty collection passes two probes. There are too few for wick to give the probes up.
COLLECTIONS = """
import gc, time
time.sleep(0.4)
started = time.thread_time()
for _ in range(500):
    gc.collect(0)
print((time.thread_time() - started) / 1000)
"""
HITS_PER_EVENT = {"gc": 2, "compile": 2, "deopt": 1, "class-load": 1, "exception": 1}


@functools.cache
def hit_seconds() -> float:
    def timed(*launcher: str | Path) -> float:
        return float(measure([*launcher, "/usr/bin/python3", "-c", COLLECTIONS], keep_stdout=True).stdout)

    with tempfile.TemporaryDirectory() as folder:
        record: Command = [WICK, "record", "--engine", "bpf", "-F", "1", "-o", f"{folder}/hits.wick", "--"]
        runs = interleave({"alone": timed, "probed": lambda: timed(*record)})
    return statistics.median(runs["probed"]) - statistics.median(runs["alone"])


def count_hits(source: Path, since: float) -> float:
    """From `since` seconds into a recording. A dropped event has cost its hits, and one seen from outside has not."""
    lines = measure([WICK, "events", source, "--json", "--since", f"{since}s"], keep_stdout=True).stdout.splitlines()
    events = [json.loads(line) for line in lines]
    is_watched = any(event["fields"].get("timing") == "sampled" for event in events)
    hits = 0
    for event in events:
        fields = event["fields"]
        kind, count = (fields["type"], fields["count"]) if event["type"] == "dropped" else (event["type"], 1)
        hits += 0 if kind == "gc" and is_watched else HITS_PER_EVENT.get(kind, 0) * count
    return hits
