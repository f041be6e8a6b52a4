"""Runs main() of each bench/bench_NAME.py, or of those named: python -m bench [NAME]..."""

import importlib
import sys
import traceback
from pathlib import Path

known = sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))
names = sys.argv[1:] or known
if set(names) - set(known):
    sys.exit(f"choose benchmarks from: {' '.join(known)}")
failed = []
for name in names:
    print(f"\n== {name}", flush=True)
    try:
        importlib.import_module(f"bench.bench_{name}").main()
    except Exception:
        traceback.print_exc()
        failed.append(name)
sys.exit(f"could not finish: {' '.join(failed)}" if failed else 0)
