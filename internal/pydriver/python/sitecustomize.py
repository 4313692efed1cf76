"""Python runs this at start-up, because `hopsim exec` puts its folder first on PYTHONPATH.

It runs in every Python process of the program, so it loads nothing until PyTorch or Triton is imported.
"""

from __future__ import annotations

import importlib.machinery
import os
import sys

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

# After the import of each module on the left, the function on the right is called.
_ADAPTERS = {
    "torch": ("_hopsim.torch_setup", "install"),
    "triton": ("_hopsim.triton_setup", "install"),
    "triton.profiler.profile": ("_hopsim.triton_setup", "refuse_profiler"),
    "triton.runtime.interpreter": ("_hopsim.triton_setup", "refuse_interpreter"),
}


class _AdaptingFinder:
    """Finds modules as the other finders do, and runs a module's adapter once the module has loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _ADAPTERS:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        load = spec.loader.exec_module

        def load_and_adapt(module: ModuleType) -> None:
            load(module)
            if module.__name__ == name:  # One loader may serve many modules.
                adapter, function = _ADAPTERS[name]
                getattr(importlib.import_module(adapter), function)()

        spec.loader.exec_module = load_and_adapt  # type: ignore[method-assign]
        return spec


def _run_hidden_sitecustomize() -> None:
    """Runs the sitecustomize that Python would have found without this one, and lets it have the name."""
    others = [entry for entry in sys.path if not os.path.isdir(os.path.join(entry, "_hopsim"))]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        module = module_from_spec(spec)
        sys.modules[__name__] = module
        spec.loader.exec_module(module)


sys.meta_path.insert(0, _AdaptingFinder())
_run_hidden_sitecustomize()
