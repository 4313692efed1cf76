"""Python runs this at start-up, because `hopsim exec` puts its folder first on PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys


def _run_hidden_sitecustomize() -> None:
    """Runs the sitecustomize that Python would have found without this one, and lets it have the name."""
    ours = [entry for entry in sys.path if os.path.isdir(os.path.join(entry, "_hopsim"))]
    spec = importlib.machinery.PathFinder.find_spec(__name__, [entry for entry in sys.path if entry not in ours])
    if spec is not None and spec.loader is not None:
        module = importlib.util.module_from_spec(spec)
        sys.modules[__name__] = module
        spec.loader.exec_module(module)


_run_hidden_sitecustomize()
