"""Calls the example WSGI application without pause, or resting for its argument's milliseconds after each call.

It answers every line of input with the number of calls so far.
"""

import runpy
import sys
import threading
import time
from pathlib import Path

application = runpy.run_path(str(Path(__file__).parents[2] / "examples/python-wsgi/app.py"))["application"]
rest = int(sys.argv[1]) / 1000
handled = 0


def serve() -> None:
    global handled
    while True:
        application({}, lambda *_: None)
        handled += 1
        if rest:
            time.sleep(rest)


threading.Thread(target=serve, daemon=True).start()
for _ in sys.stdin:
    print(handled, flush=True)
