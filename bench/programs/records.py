"""Makes and drops objects of many small sizes as fast as ordinary code can.

It answers every line of input with the number of rounds so far.
"""

import select
import sys

rounds = 0
while True:
    rows = [{"id": i, "name": f"item {i}", "tags": (i, i * 1.5), "text": "x" * (i % 300)} for i in range(5000)]
    rounds += 1
    if select.select([sys.stdin], [], [], 0)[0] and sys.stdin.readline():
        print(rounds, flush=True)
