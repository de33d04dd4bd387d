#!/usr/bin/env python3
"""Fails if an import runs upward between the folders of a crate, or if modules form a circle.

Modules are compared with their siblings. A folder counts as one module, with everything in it, and
an import counts for the module that defines the item, whatever re-exports lie between. A module
may use what its own parent defines. Tests may import anything.
"""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# For each folder, modules from the top down. One may import only those that follow it.
LAYERS = {
    "analyzers/src": ["registry", "instance", "section", "model"],
    "instrument/src": ["amd", "ptx", "machine", "device", "sites", "ir", "scope"],
    "omniprobe/src": ["command_line", "commands", "launcher", "daemon", "config", "cli"],
    "preload/src": ["hsa", "cuda", "core"],
    "report/src": ["compat", "session", "compare", "format", "destination"],
    "softgpu/isa/src": ["interpreter", "decode", "instruction", "memory", "vector", "wave"],
    "transport/src": ["control", "sub_buffers", "ring", "shared_memory"],
}

# Inside a macro, a module can import its own item, which would be followed for ever.
MOST_RE_EXPORTS = 8

# A module's names from the crate's root, or those and the name of an item in it.
Name = tuple[str, ...]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|\bb?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\n(?:pub\S* )?mod \w+(?:;| \{.*?^\})", re.M | re.S)


def expand(tree: str) -> Iterator[tuple[str, Name]]:
    """The names that a `use` declaration binds, each with its path."""
    prefixes: list[Name] = [()]
    for text, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        path, _, alias = text.partition(" as ")
        parts = tuple(re.findall(r"\w+|\*", path))
        if mark == "{":
            prefixes.append(prefixes[-1] + parts)
            continue
        if parts:
            whole = prefixes[-1] + (() if parts == ("self",) else parts)
            yield alias.strip() or whole[-1], whole
        if mark == "}":
            prefixes.pop()


class Crate:
    """The modules of one crate, and the paths that each of them names."""

    def __init__(self, root_file: Path) -> None:
        self.folder = root_file.parent
        self.bindings: dict[Name, dict[str, Name]] = {}
        self.paths: dict[Name, set[Name]] = {}
        self.read((), root_file)

    def read(self, module: Name, file: Path) -> None:
        code = TEST_MODULE.sub("", COMMENT_OR_LITERAL.sub("", file.read_text()))
        uses = [pair for tree in re.findall(r"\buse ([^;]+);", code) for pair in expand(tree)]
        rest = re.sub(r"\buse [^;]+;", "", code)
        inline = re.findall(r"(?<![\w:])\w+(?:::\w+)+", rest)
        self.bindings[module] = {name: path for name, path in uses if name != "*"}
        self.paths[module] = {path for _, path in uses} | {tuple(it.split("::")) for it in inline}
        for child in re.findall(r"\bmod (\w+);", code):
            stem = self.folder.joinpath(*module, child)
            single = stem.with_suffix(".rs")
            self.read((*module, child), single if single.exists() else stem / "mod.rs")

    def resolve(self, module: Name, path: Name, hops: int = 0) -> Name | None:
        """The module that defines what `path` names, or None if it is not in this crate."""
        for position, part in enumerate(path):
            bound = self.bindings[module].get(part)
            if part == "crate":
                module = ()
            elif part == "super":
                module = module[:-1]
            elif (*module, part) in self.bindings:
                module = (*module, part)
            elif bound and hops < MOST_RE_EXPORTS:
                return self.resolve(module, bound + path[position + 1 :], hops + 1)
            elif part != "self":
                return module if position > 0 and not bound else None
        return module

    def sibling_imports(self) -> dict[Name, dict[str, set[str]]]:
        """For each parent module, which of its children each child imports."""
        graphs: dict[Name, dict[str, set[str]]] = {}
        for source, paths in self.paths.items():
            for target in filter(None, (self.resolve(source, path) for path in paths)):
                for depth, (ours, theirs) in enumerate(zip(source, target, strict=False)):
                    if ours != theirs:
                        graphs.setdefault(source[:depth], {}).setdefault(ours, set()).add(theirs)
                        break
        return graphs


def reachable(graph: dict[str, set[str]], start: str) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = graph.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


def faults(folder: str, graph: dict[str, set[str]]) -> Iterator[str]:
    layers = LAYERS.get(folder, [])
    for depth, lower in enumerate(layers):
        for upper in sorted(graph.get(lower, set()).intersection(layers[:depth])):
            yield f"{folder}: {lower} imports {upper}, which lies above it"
    reach = {module: reachable(graph, module) for module in graph}
    circles = {
        frozenset(other for other in reach[module] if module in reach.get(other, ()))
        for module in graph
    }
    for circle in circles:
        if circle:
            edges = [f"{it} -> {', '.join(sorted(graph[it] & circle))}" for it in sorted(circle)]
            yield f"{folder}: these modules import each other: {'; '.join(edges)}"


def all_faults() -> Iterator[str]:
    for folder, layers in LAYERS.items():
        for layer in layers:
            if not any((ROOT / folder / name).exists() for name in [layer, f"{layer}.rs"]):
                yield f"{folder}: LAYERS names {layer}, which is not there"
    for member in tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]:
        for root_file in [ROOT / member / "src/lib.rs", ROOT / member / "src/main.rs"]:
            if root_file.exists():
                for parent, graph in Crate(root_file).sibling_imports().items():
                    yield from faults("/".join([member, "src", *parent]), graph)


if __name__ == "__main__":
    sys.exit("\n".join(sorted(all_faults())) or None)
