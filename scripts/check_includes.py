"""Checks that includes point only upward in the table of docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"

# A folder may also include whatever these may.
MAY_INCLUDE = {
    "base": [],
    "walk": [],
    "inject": ["walk"],
    "codec": ["base"],
    "model": ["base"],
    "object": ["walk", "codec"],
    "runtime": ["object", "model", "inject"],
    "target": ["runtime"],
    "engine": ["target"],
    "record": ["engine"],
    "format": ["model", "codec"],
    "analyze": ["model", "codec"],
    "render": ["analyze"],
    "store": ["format"],
    "net": ["store", "render"],
    "agent": ["record", "store"],
    "cli": ["agent", "net"],
}


def reachable(folder: str) -> set[str]:
    return {folder}.union(*map(reachable, MAY_INCLUDE[folder]))


def faults_of(path: Path) -> Iterator[str]:
    folder = path.relative_to(SOURCE).parts[0]
    if folder not in MAY_INCLUDE:
        yield f"src/{folder} is not in the table"
        return
    for opener, header in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', path.read_text(), re.MULTILINE):
        target = header.split("/")[0]
        if opener == '"' and (target == ".." or (target in MAY_INCLUDE and target not in reachable(folder))):
            yield f"{folder} may not include {header}"
        if opener == "<" and folder == "walk" and header not in ("stdbool.h", "stddef.h", "stdint.h"):
            yield f"the walker is freestanding, so it may not include <{header}>"


faults = [f"{path}: {fault}" for path in sorted(SOURCE.rglob("*.[ch]")) for fault in faults_of(path)]
sys.exit("\n".join(faults) or 0)
