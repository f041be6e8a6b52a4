"""collect.py ROUNDS: makes the collector run, and prints its own record of each collection as JSON."""

import gc
import json
import sys
import time

log = []


def note(phase, info):
    log.append((phase, info["generation"], time.time_ns()))


def main(rounds):
    gc.disable()
    heap = [[] for _ in range(400_000)]
    time.sleep(0.6)
    gc.callbacks.append(note)
    began = time.time_ns()
    for _ in range(3):
        gc.collect()
        time.sleep(0.05)
    gc.enable()
    for _ in range(rounds):
        for _ in range(gc.get_threshold()[0]):
            cycle = []
            cycle.append(cycle)
    gc.disable()
    time.sleep(0.3)
    ended = time.time_ns()
    gc.callbacks.clear()
    pauses = [(start[1], stop[2] - start[2]) for start, stop in zip(log[::2], log[1::2])]
    print(json.dumps({"began": began, "ended": ended, "pauses": pauses, "objects": len(heap)}))


main(int(sys.argv[1]))
