"""memory.py SCALE: allocates known amounts, and prints them in bytes, as JSON. SCALE 1 is 3 GB, 1 GB and 200 MB."""

import json
import sys
import time

SCALE = float(sys.argv[1])
kept = []


def large_pieces():
    count = int(3000 * SCALE)
    for _ in range(count):
        bytes(1_000_000)
    return count * sys.getsizeof(bytes(1_000_000))


def small_pieces():
    """These come from pymalloc, not from malloc()."""
    half = b"x" * 200
    rounds = int(10_000 * SCALE)
    for _ in range(rounds):
        for _ in range(230):  # small numbers are not allocated
            half + half
    return rounds * 230 * sys.getsizeof(half + half)


def leak():
    half = b"y" * 200
    rounds = int(2000 * SCALE)
    for _ in range(rounds):
        batch = [None] * 230
        for place in range(230):
            batch[place] = half + half
        kept.append(batch)
    return rounds * (230 * sys.getsizeof(half + half) + sys.getsizeof(kept[0]))


started = time.process_time()
amounts = {function.__name__: function() for function in (large_pieces, small_pieces, leak)}
print(json.dumps({**amounts, "seconds": time.process_time() - started}))
