"""split.py SECONDS [wait]: spends its CPU time in four ways, and prints the shares that it measured, as JSON."""

import json
import sys
import time
import zlib

NOISE = bytes(i * i * 31 % 251 ^ i % 241 for i in range(20000))


class Ledger:
    def tally(self, seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            for amount in range(5000):  # the hot lines
                self.total = amount * amount % 7


def by_weight(item):
    return item * item % 1009


def order(seconds):
    """Python calls C, which calls Python: most of the time goes on entering and leaving frames."""
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        sorted(range(2000), key=by_weight)


def squeeze(seconds):
    """A C library, with the GIL released."""
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        zlib.compress(NOISE)


def descend(depth, seconds):
    if depth:
        return descend(depth - 1, seconds)

    def bottom():
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            sum(range(5000))

    return bottom()


def main(seconds):
    """The parts go by the wall clock: reading a CPU clock invites the scheduler in, which would skew their lines."""
    parts = {
        "Ledger.tally": lambda: Ledger().tally(0.04),
        "order": lambda: order(0.03),
        "squeeze": lambda: squeeze(0.02),
        "descend": lambda: descend(200, 0.01),
    }
    spent = dict.fromkeys(parts, 0.0)
    if "wait" in sys.argv:
        print("ready", file=sys.stderr, flush=True)
        input()
    while sum(spent.values()) < seconds:
        for name, part in parts.items():
            started = time.thread_time()
            part()
            spent[name] += time.thread_time() - started
    print(json.dumps({name: 100 * share / sum(spent.values()) for name, share in spent.items()}))


if __name__ == "__main__":
    main(float(sys.argv[1]))
