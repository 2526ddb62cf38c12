"""Runs nox's sessions in the project's one environment. A sandbox has no network, so they install nothing."""

import sys

from nox.__main__ import main
from nox.sessions import Session

for method in ("install", "conda_install", "run_install", "run_always"):
    setattr(Session, method, lambda *args, **kwargs: None)
Session.python = f"{sys.version_info[0]}.{sys.version_info[1]}"
sys.argv[1:1] = ["--no-venv"]
sys.exit(main())
