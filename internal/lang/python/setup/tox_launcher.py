"""Runs tox with the project's one environment in place of each of its own.

A sandbox has no network, so tox may install nothing. Its commands get every variable, and with them the workspace's
code on PYTHONPATH, never a packaged copy.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

import tox.provision
from tox.run import run, setup_state
from tox.tox_env.python.virtual_env.runner import VirtualEnvRunner
from tox.tox_env.register import REGISTER

PYTHON = Path(shutil.which("python3") or sys.executable)
PREFIX = Path(os.environ.get("VIRTUAL_ENV") or PYTHON.parent.parent)
# These lead to the workspace's code and to the reporters, so a project's set_env may only add to them.
KEPT = {"PYTHONPATH": ":", "PYTEST_ADDOPTS": " ", "NODE_OPTIONS": " "}


class Installed(VirtualEnvRunner):
    def _register_package_conf(self) -> bool:
        super()._register_package_conf()
        return False

    def _setup_env(self) -> None:
        self.env_dir.mkdir(parents=True, exist_ok=True)

    def _setup_with_env(self) -> None:
        pass

    def _done_with_setup(self) -> None:
        pass

    def virtualenv_env_vars(self) -> dict[str, str]:
        return {**super().virtualenv_env_vars(), "VIRTUALENV_PYTHON": sys.executable}

    def env_python(self) -> Path:
        return PYTHON

    def env_bin_dir(self) -> Path:
        return PREFIX / "bin"

    def env_site_package_dir(self) -> Path:
        return Path(sysconfig.get_path("purelib", vars={"base": str(PREFIX)}))

    @property
    def _allow_externals(self) -> list[str]:
        return ["*"]

    @property
    def environment_variables(self) -> dict[str, str]:
        variables = {
            **os.environ,
            **super().environment_variables,
            "PATH": os.environ["PATH"],
            "VIRTUAL_ENV": str(PREFIX),
        }
        for name, separator in KEPT.items():
            if os.environ.get(name) and os.environ[name] != variables[name]:
                variables[name] = os.environ[name] + separator + variables[name]
        return variables


def only_tests(args: list[str]) -> str:
    """Returns the one environment of the default list that stands for the tests: the rest repeat them, or lint."""
    state = setup_state(
        ["list"]
        + [arg for at, arg in enumerate(args) if arg in ("-c", "--conf") or args[at - 1 : at] in (["-c"], ["--conf"])]
    )
    names: list[str] = list(state.conf.core["env_list"])
    for pattern in (rf"(py)?{sys.version_info[0]}\.?{sys.version_info[1]}(-|$)", r"(py\d*|\d)\b", r".*(test|unit)"):
        for name in names:
            if re.match(pattern, name):
                return name
    return ""


def provision(state: Any) -> Any:
    """Registers tox's settings for provisioning, and never provisions."""
    tox.provision._get_missing = lambda requires: []
    return original_provision(state)


REGISTER.runner = lambda name: Installed
original_provision, tox.provision.provision = tox.provision.provision, provision
own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
if not os.environ.get("TOXENV") and not any(
    re.match(r"-[efm]|--(env|version|help)|(l|list|c|config)$", arg) for arg in own
):
    # tox sets itself up once in a process, so a child looks at the list.
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.write(writer, only_tests(own).encode())
        finally:
            os._exit(0)
    os.close(writer)
    os.environ["TOXENV"] = os.read(reader, 4096).decode()
run()
