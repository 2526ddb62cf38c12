"""Loaded by every Python of a test run, through PYTHONPATH. It imports little, since that would slow them all."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Sequence


def _place_bytecode() -> None:
    """Confine the run's empty bytecode cache to the workspace's own code. Libraries cannot have changed."""
    machinery: Any = sys.modules["_frozen_importlib_external"]
    usual = machinery.cache_from_source
    fresh = getattr(sys, "pycache_prefix", None)
    lasting = os.environ.get("HYDRA_LIBRARY_BYTECODE", "")
    if not fresh:
        sys.dont_write_bytecode |= sys.version_info < (3, 8)
        return
    if not lasting or not fresh.startswith(os.path.dirname(lasting)):
        return  # a test has chosen its own
    if "HYDRA_REPORT" not in os.environ:
        sys.pycache_prefix = None  # a test started this process, and may look for __pycache__ in a folder of its own
    library = os.path.dirname(os.__file__) + "/"
    allows, resolve = os.access, os.path.realpath

    def cache_from_source(path: "Any", *args: "Any", **kwargs: "Any") -> str:
        cached: str = usual(path, *args, **kwargs)
        folder, name = str(path).rpartition("/")[0], cached.rpartition("/")[2]
        if sys.pycache_prefix not in (None, fresh):
            return cached
        if (folder + "/").startswith(library) or "-packages" in folder:
            shipped = f"{folder}/__pycache__/{name}"
            if not allows(folder, os.W_OK):
                return shipped if allows(shipped, os.R_OK) else f"{lasting}{folder}/{name}"
        if sys.pycache_prefix is None and (resolve(folder) + "/").startswith("/workspace/"):
            return f"{fresh}{resolve(folder)}/{name}"
        return cached

    machinery.cache_from_source = cache_from_source


class _UnittestWatcher:
    """Instruments unittest when, and only if, something imports it."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "unittest":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def exec_module(module: "ModuleType") -> None:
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


_place_bytecode()
sys.meta_path.insert(0, _UnittestWatcher())
if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") and "HYDRA_REPORT" in os.environ:
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), "hydra_pytest"]))
_load_shadowed_sitecustomize()
