"""Loaded by every Python of a test run, through PYTHONPATH. It imports little, since that would slow them all."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Sequence


def _keep_library_bytecode() -> None:
    """Confine the run's empty bytecode cache to the workspace's own code. Libraries cannot have changed."""
    machinery: Any = sys.modules["_frozen_importlib_external"]
    fresh = machinery.cache_from_source
    prefix = getattr(sys, "pycache_prefix", None)
    if not prefix:
        sys.dont_write_bytecode = True
        return
    lasting = os.environ.get("HYDRA_LIBRARY_BYTECODE", prefix)
    library = os.path.dirname(os.__file__) + "/"
    exists = os.access

    def cache_from_source(path: Any, *args: Any, **kwargs: Any) -> str:
        cached: str = fresh(path, *args, **kwargs)
        source = str(path)
        if not cached.startswith(prefix) or not (source.startswith(library) or "-packages/" in source):
            return cached
        # A library that a test wrote can change, and its folder is writable.
        folder = source.rpartition("/")[0]
        if exists(folder, os.W_OK):
            return cached
        shipped = folder + "/__pycache__/" + cached.rpartition("/")[2]
        return shipped if exists(shipped, os.R_OK) else lasting + cached[len(prefix) :]

    machinery.cache_from_source = cache_from_source


class _UnittestWatcher:
    """Instruments unittest when, and only if, something imports it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "unittest":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            import hydra_unittest

            hydra_unittest.install()

        loader.exec_module = exec_module
        return spec


def _load_shadowed_sitecustomize() -> None:
    """Distributions and virtual environments have a module of this name too."""
    here = os.path.dirname(__file__)
    for folder in sys.path:
        file = os.path.join(folder, "sitecustomize.py")
        if folder != here and os.path.isfile(file):
            with open(file, "rb") as source:
                exec(compile(source.read(), file, "exec"), {"__name__": __name__, "__file__": file})
            return


_keep_library_bytecode()
sys.meta_path.insert(0, _UnittestWatcher())
if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") and "HYDRA_REPORT" in os.environ:
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), "hydra_pytest"]))
_load_shadowed_sitecustomize()
