"""Waits for Triton, CuPy or numba to be imported, then hands their modules to `omniprobe_triton`.

Every Python program under omniprobe runs this at start-up, so it imports nothing that Python has
not loaded already, and keeps to syntax that old interpreters accept.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

FOLDER = os.path.dirname(__file__)
WATCHED = (
    "triton.runtime.cache",
    "triton.compiler.compiler",
    "triton.runtime.autotuner",
    "torch._inductor.runtime.benchmarking",
    "torch._inductor.runtime.cache_dir_utils",
    "torch._inductor.runtime.triton_heuristics",
    "cupy.cuda.compiler",
    "numba.cuda.dispatcher",
)


class Watcher:
    """A finder that finds nothing itself, and patches the watched modules once they have run."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in WATCHED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None and spec.loader is not None:
                spec.loader = PatchingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class PatchingLoader:
    def __init__(self, loader: object) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        self.loader.exec_module(module)  # type: ignore[attr-defined]
        # The program may have replaced its path by now.
        sys.path.append(FOLDER)
        try:
            from omniprobe_triton import hook

            hook.patch(module)
        except Exception as error:
            print(f"omniprobe: {module.__name__} is left as it is: {error!r}", file=sys.stderr)
        finally:
            sys.path.pop()


def run_hidden_sitecustomize() -> None:
    """Runs the module of this name that would have run without omniprobe, and gives it the name."""
    this = sys.modules.pop(__name__)
    places = [place for place, folder in enumerate(sys.path) if folder == FOLDER]
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)
        # torch.compile builds its workers' PYTHONPATH from this list.
        for place in places:
            sys.path.insert(place, FOLDER)


sys.meta_path.insert(0, Watcher())
run_hidden_sitecustomize()
