"""interrupted.py REPORT SECONDS: watches the clock below 20 Python frames and 5 calls through C, and writes as JSON
the short gaps that it saw and the CPU time that its parent, a profiler, used meanwhile."""

import json
import os
import sys
from time import clock_gettime, monotonic

# A longer gap is another program's turn, or a stop, not an interrupt.
SHORTEST_GAP, LONGEST_GAP = 2e-6, 150e-6


def watch_clock(seconds: float) -> float:
    gaps = watched = 0.0
    last = monotonic()
    while watched < seconds:
        now = monotonic()
        gap, last = now - last, now
        if gap < LONGEST_GAP:
            watched += gap
            if gap > SHORTEST_GAP:
                gaps += gap
    return gaps


def descend(depth: int, seconds: float) -> float:
    if depth == 0:
        return watch_clock(seconds)
    return sum(map(descend, [depth - 1], [seconds])) if depth % 4 == 0 else descend(depth - 1, seconds)


parent_clock = ~os.getppid() << 3 | 2  # what clock_getcpuclockid() makes of a pid
descend(20, 0.5)
before, started = clock_gettime(parent_clock), monotonic()
lost = descend(20, float(sys.argv[2]))
with open(sys.argv[1], "w") as report:
    json.dump(
        {"target": lost, "profiler": clock_gettime(parent_clock) - before, "elapsed": monotonic() - started}, report
    )
