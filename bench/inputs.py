"""Large seeded profiles from ../shared/make-profile, kept between runs."""

from __future__ import annotations

import subprocess
from pathlib import Path

from bench.harness import DATA, SHARED


def generated(format_name: str, stacks: int, samples_per_stack: int = 5) -> Path:
    path = DATA / (f"{format_name}-{stacks}" + (f"x{samples_per_stack}" if samples_per_stack != 5 else ""))
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        with unfinished.open("wb") as out:
            command = [str(SHARED / "make-profile"), "--format", format_name, "--stacks", str(stacks)]
            command += ["--samples", str(samples_per_stack * stacks)]
            subprocess.run(command, stdout=out, check=True)
        unfinished.rename(path)
    return path
