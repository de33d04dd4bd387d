"""Under `omniprobe capture`, writes each kernel as a script that compiles it without the program.

The configuration is read from the compiled kernel, so it does not matter how an autotuner chose it.
"""

from __future__ import annotations

import ast
import dataclasses
import hashlib
import json
import math
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from . import variants
from .files import store

FOLDER = os.environ.get("OMNIPROBE_CAPTURE_SCRIPTS")
ALWAYS_PINNED = ("num_warps", "num_stages", "enable_fp_fusion")
NEVER_PINNED = ("arch", "extern_libs", "backend_name", "warp_size")
ELEMENT_TYPES = {
    **{f"fp{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{"fp8e4nv": "e4m3", "fp8e5": "e5m2", "fp8e4b8": "e4m3fnuz", "fp8e5b16": "e5m2fnuz"},
}


def write(kernel: Any) -> None:
    if not FOLDER or not {"hsaco", "cubin"} & set(kernel.asm):
        return
    path = Path(FOLDER, hashlib.md5(kernel.kernel, usedforsecurity=False).hexdigest())
    try:
        recipe = describe(kernel)
    except Exception as error:
        # torch.compile sends a kernel without its source from the process that compiled it.
        if path.exists():
            return
        recipe = {"error": str(error)}
    store(path, json.dumps(recipe, ensure_ascii=False).encode(errors="replace"))


def describe(kernel: Any) -> dict[str, object]:
    source, script = kernel.src, Script()
    script.define(source.fn.__name__, source.fn)
    settings, target = variants.constexprs(source), kernel.metadata.target
    declared = {(source.fn.arg_names.index(name),) for name in settings}
    tables = {
        "SETTINGS": settings,
        "OPTIONS": options(kernel),
        "SIGNATURE": source.signature,
        "KNOWN_VALUES": {at: it for at, it in source.constants.items() if at not in declared},
        "KNOWN_TRAITS": {at: traits for at, traits in source.attrs.items() if traits},
    }
    fields = {name: script.table(entries) for name, entries in tables.items()}
    fields["KERNEL"] = source.fn.__name__
    fields["TARGET"] = repr((target.backend, target.arch, target.warp_size))
    fields["OMNIPROBE"] = repr(os.environ.get("OMNIPROBE_CAPTURE_COMMAND", "omniprobe"))
    fields["DEFINITIONS"] = script.text()
    types = [str(source.signature[name]).lstrip("*k") for name in variants.argument_names(source)]
    return {
        "python": sys.executable,
        "name": source.fn.__name__,
        "script": Path(__file__).with_name("script.template").read_text().format_map(fields),
        "settings": {name: variants.shown(value) for name, value in settings.items()},
        "types": [ELEMENT_TYPES.get(name, name) for name in types],
    }


def options(kernel: Any) -> dict[str, object]:
    """Those that are not the compiler's defaults, and those that people tune."""
    backend = sys.modules["triton.compiler.compiler"].make_backend(kernel.metadata.target)
    chosen = kernel.metadata._asdict()
    defaults = backend.parse_options({"enable_fp_fusion": chosen.get("enable_fp_fusion")})
    pinned = {}
    for name in (field.name for field in dataclasses.fields(defaults)):
        # The metadata has been through JSON, which has no tuples.
        value = as_tuples(chosen.get(name))
        is_default = value is None or value == as_tuples(getattr(defaults, name))
        if (
            name in chosen
            and name not in NEVER_PINNED
            and (name in ALWAYS_PINNED or not is_default)
        ):
            pinned[name] = value
    return pinned


def as_tuples(value: object) -> object:
    return tuple(map(as_tuples, value)) if isinstance(value, (list, tuple)) else value


class Script:
    """The imports, constants and functions that a kernel refers to, each before its users."""

    def __init__(self) -> None:
        self.values: dict[str, object] = {}
        self.imports = {"import triton", "import triton.language as tl"}
        self.folders: set[str] = set()
        self.definitions: list[str] = []

    def text(self) -> str:
        search = [f"sys.path.append({folder!r})" for folder in sorted(self.folders)]
        return "\n\n\n".join(["\n".join(search + sorted(self.imports)), *self.definitions])

    def table(self, entries: dict[Any, Any]) -> str:
        rows = "".join(f"    {key!r}: {self.spell(value)},\n" for key, value in entries.items())
        return f"{{\n{rows}}}" if rows else "{}"

    def define(self, name: str, value: Any) -> None:
        if name in self.values:
            if self.values[name] is not value and self.spell(self.values[name]) != self.spell(
                value
            ):
                raise ValueError(f"two of the things that it refers to are called {name}")
            return
        self.values[name] = value
        if isinstance(value, ModuleType) and name.isidentifier():
            self.import_module(value.__name__, name)
        elif is_copied(value) and value.__name__ == name:
            self.copy(value)
        else:
            self.definitions.append(f"{name} = {self.spell(value)}")

    def borrow(self, alias: str, module: ModuleType, member: str) -> None:
        """Makes a module that has only the members in use. Importing PyTorch's takes seconds."""
        if alias not in self.values:
            self.values[alias] = module
            self.imports.add("import types")
            self.definitions.append(f"{alias} = types.ModuleType({alias!r})")
        if f"{alias}.{member}" not in self.values:
            self.define(f"{alias}.{member}", getattr(module, member))

    def import_module(self, module: str, alias: str) -> None:
        self.imports.add(f"import {module}" + (f" as {alias}" if alias != module else ""))
        package = sys.modules[package_of(module)]
        file = Path(getattr(package, "__file__", None) or "site-packages")
        if "site-packages" not in file.parts and package.__name__ not in sys.stdlib_module_names:
            self.folders.add(str(file.parents[hasattr(package, "__path__")]))

    def copy(self, function: Any) -> None:
        """Its source starts at `def`, so no autotuner or heuristic comes with it."""
        scope = getattr(function, "get_capture_scope", lambda: function.__globals__)()
        tree = ast.parse(function.src)
        own = set(function.fn.__code__.co_varnames)
        members = {
            node.value: node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)
        }
        for node in ast.walk(tree):
            if not isinstance(node, ast.Name) or node.id not in scope or node.id in own:
                continue
            value = scope[node.id]
            if (
                node in members
                and isinstance(value, ModuleType)
                and package_of(value.__name__) == "torch"
            ):
                self.borrow(node.id, value, members[node])
            else:
                self.define(node.id, value)
        decorator = "triton.jit" if hasattr(function, "params") else "triton.constexpr_function"
        arguments = "(noinline=True)" if getattr(function, "noinline", False) else ""
        self.definitions.append(f"@{decorator}{arguments}\n{function.src.rstrip()}")

    def spell(self, value: Any) -> str:
        """An expression for `value`, whose names are then defined."""
        language = sys.modules["triton.language"]
        if isinstance(value, float) and not math.isfinite(value):
            return f"float({str(value)!r})"
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if type(value) in (list, tuple):
            items = ", ".join(map(self.spell, value))
            return (
                f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
            )
        if isinstance(value, language.constexpr):
            return f"tl.constexpr({self.spell(value.value)})"
        if isinstance(value, language.dtype):
            return f"tl.dtype({value.name!r})"
        if isinstance(value, ModuleType):
            self.import_module(value.__name__, value.__name__)
            return value.__name__
        if is_copied(value):
            self.define(value.__name__, value)
            return str(value.__name__)
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", "<")
        if module not in sys.modules or module == "__main__" or "<" in name:
            raise ValueError(f"it refers to a {type(value).__name__}, which cannot be written down")
        self.import_module(module, module)
        return f"{module}.{name}"


def package_of(module: str) -> str:
    return module.partition(".")[0]


def is_copied(value: Any) -> bool:
    """Triton's own functions are imported. All others are copied, so that they can be edited."""
    is_jit = isinstance(getattr(value, "src", None), str) and hasattr(value, "fn")
    return is_jit and package_of(value.__module__) != "triton"
