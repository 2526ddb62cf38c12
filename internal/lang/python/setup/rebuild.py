"""Builds the package in the current folder, and puts what its wheel holds beyond the sources next to them.

Arguments: the build backend; "compiled" if the wheel must hold a compiled module; the folder that the package is
imported from; and the folders that the backend is imported from.
"""

import ctypes
import functools
import importlib
import os
import shutil
import sys
import tempfile
import zipfile
from typing import Any

backend, kind, root = sys.argv[1:4]
sys.path[:1] = [os.path.abspath(folder) for folder in sys.argv[4:]]
del sys.argv[1:]
module, attributes = backend.partition(":")[::2]
hooks: Any = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))

# Cython goes by time, and would take a committed C file for newer than its source.
for folder, _, names in os.walk("."):
    for name in names:
        if name.endswith(".pyx"):
            os.utime(os.path.join(folder, name))

had_build = os.path.exists("build")
with tempfile.TemporaryDirectory() as output:
    try:
        wheel = zipfile.ZipFile(os.path.join(output, hooks.build_wheel(output)))
    finally:
        if not had_build:
            shutil.rmtree("build", ignore_errors=True)
    compiled = [name for name in wheel.namelist() if name.endswith(".so")]
    for name in wheel.namelist():
        is_new = not name.split("/")[0].endswith((".dist-info", ".data")) and not os.path.lexists(
            os.path.join(root, name)
        )
        if is_new or name in compiled:
            wheel.extract(name, root)

# A setup.py may go on without a module that did not compile, and C may call a function that exists nowhere.
if kind == "compiled" and not compiled:
    sys.exit("the package's extension was not compiled")
for name in compiled:
    try:
        ctypes.CDLL(os.path.abspath(os.path.join(root, name)))
    except OSError as error:
        if "undefined symbol" in str(error):
            sys.exit(str(error))
