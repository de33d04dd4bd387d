"""Names a compiled kernel's variant, and its arguments."""

from __future__ import annotations

from typing import Any

ALWAYS_NAMED = ("num_warps", "num_stages")
# Other options that autotuners vary, with the values that mean "not chosen".
NAMED_IF_CHOSEN = {
    "num_ctas": (1,),
    "maxnreg": (),
    "waves_per_eu": (0,),
    "matrix_instr_nonkdim": (0,),
    "kpack": (1,),
    "schedule_hint": ("none", ""),
}

# For each kernel name and configuration: the hash of each of its builds, with its argument types.
builds: dict[tuple[str, str], dict[str, dict[str, object]]] = {}


def name(kernel: Any) -> str:
    """Its configuration and, if an earlier kernel of this name had the same, how it differs."""
    settings = configuration(kernel)
    earlier = builds.setdefault((kernel.name, settings), {})
    types = earlier.setdefault(kernel.metadata.hash, dict(kernel.src.signature))
    number = list(earlier).index(kernel.metadata.hash)
    if number == 0:
        return settings
    first, *others = list(earlier.values())[:number]
    if types in (first, *others):
        return f"{settings}, build={number + 1}"
    changed = (
        f"{argument}={kind}" for argument, kind in types.items() if first.get(argument) != kind
    )
    return ", ".join([settings, *changed])


def configuration(kernel: Any) -> str:
    """Such as `BLOCK=128, num_warps=4, num_stages=2`."""
    settings = constexprs(kernel.src)
    options = kernel.metadata._asdict()
    settings.update((key, options[key]) for key in ALWAYS_NAMED if key in options)
    for key, defaults in NAMED_IF_CHOSEN.items():
        if options.get(key) not in (None, *defaults):
            settings[key] = options[key]
    return ", ".join(f"{key}={shown(value)}" for key, value in settings.items())


def constexprs(source: Any) -> dict[str, object]:
    """Those that the kernel declares. Triton also makes constants of arguments that equal 1."""
    fixed = constants(source)
    return {
        it.name: fixed[it.name] for it in parameters(source) if it.is_constexpr and it.name in fixed
    }


def argument_names(source: Any) -> list[str]:
    """As far as the first tuple or tensor descriptor, which takes several places."""
    fixed, names = constants(source), []
    for parameter in parameters(source):
        kind = source.signature.get(parameter.name, "constexpr")
        if parameter.name in fixed or kind == "constexpr":
            continue
        if not isinstance(kind, str) or "desc" in kind.lower():
            break
        names.append(parameter.name)
    return names


def constants(source: Any) -> dict[str, object]:
    found = {}
    for index, parameter in enumerate(parameters(source)):
        # Each of these keys is some version's.
        for key in ((index,), index, parameter.name):
            if key in source.constants:
                found[parameter.name] = source.constants[key]
    return found


def parameters(source: Any) -> Any:
    """A kernel that was compiled from a file of IR has none."""
    return getattr(getattr(source, "fn", None), "params", ())


def shown(value: object) -> str:
    """The same in every run, which the default text of a function or an object is not."""
    value = getattr(value, "value", value)
    if isinstance(value, (tuple, list)):
        return f"({', '.join(map(shown, value))})"
    text = str(getattr(value, "__name__", value))
    return type(value).__name__ if " at 0x" in text else text
