"""Large seeded profiles from ../shared/make-profile, kept between runs."""

from __future__ import annotations

import subprocess
from pathlib import Path

from bench.harness import DATA, SHARED


def generated(format_name: str, stacks: int) -> Path:
    path = DATA / f"{format_name}-{stacks}"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        with unfinished.open("wb") as out:
            command = [str(SHARED / "make-profile"), "--format", format_name, "--samples", str(5 * stacks)]
            subprocess.run(command, stdout=out, check=True)
        unfinished.rename(path)
    return path
