#!/usr/bin/env python3
"""Fails if a crate lists a dependency that none of its sources names.

rustc's own lint judges each target alone, so it objects to a dependency that only some of a
crate's targets use.
"""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TABLES = ["dependencies", "dev-dependencies", "build-dependencies"]


def read_manifest(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "Cargo.toml").read_text())


def sources(folder: Path) -> Iterator[Path]:
    """The Rust files under a crate's folder, without those of the crates inside it."""
    for path in folder.iterdir():
        if path.suffix == ".rs":
            yield path
        elif path.is_dir() and not (path / "Cargo.toml").exists():
            yield from sources(path)


def unused_dependencies() -> Iterator[str]:
    workspace = read_manifest(ROOT)["workspace"]
    listed: set[str] = set()
    for member in workspace["members"]:
        folder = ROOT / member
        manifest = read_manifest(folder)
        targets = manifest.get("example", []) + manifest.get("bench", [])
        elsewhere = [folder / target["path"] for target in targets if "path" in target]
        code = "\n".join(path.read_text() for path in [*sources(folder), *elsewhere])
        code = re.sub(r"(?m)^\s*//.*", "", code)
        for name in (name for table in TABLES for name in manifest.get(table, {})):
            listed.add(name)
            crate = name.replace("-", "_")
            if not re.search(rf"(?<![\w:]){crate}::|\buse {crate}\b", code):
                yield f"{member}/Cargo.toml: nothing uses {name}; remove it"
    for name in workspace["dependencies"].keys() - listed:
        yield f"Cargo.toml: no crate lists {name}; remove it"


if __name__ == "__main__":
    sys.exit("\n".join(unused_dependencies()) or None)
