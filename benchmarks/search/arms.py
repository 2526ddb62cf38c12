"""The ways of fixing a bug that are compared. Each gets the same repository, words, model and budget of tokens."""

from __future__ import annotations

import ast
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bugs import Bug, git
from meter import Meter, written

# The window is stated so that it does not depend on what a server says of itself.
WINDOW = 4096
# As in hydra, no call is made that leaves less than this for its reply.
SHORTEST_REPLY = 256


@dataclass(frozen=True)
class Trial:
    bug: Bug
    shown: list[int]
    meter: Meter
    budget: int
    # The programs of this release and of the first, and the folder of their homes.
    hydra: str
    first_hydra: str
    work: Path
    # The first request of the default arm, once that has run.
    request: dict[str, Any] | None


@dataclass(frozen=True)
class Outcome:
    program: str
    claimed: bool
    ending: str


def fix(trial: Trial, hydra: str, home: str, *flags: str) -> Outcome:
    bug = trial.bug
    with tempfile.TemporaryDirectory() as folder:
        repository = Path(folder)
        bug.write(repository, bug.faulty, trial.shown)
        git(repository, "init", "-q")
        git(repository, "add", "-A")
        git(repository, "-c", "user.name=benchmark", "-c", "user.email=none@localhost", "commit", "-qm", bug.name)
        command = [hydra, "fix", "--json", "--repo", folder, "--issue", bug.issue, "--test", "python3 -m pytest -q"]
        command += ["--model", f"openai/{trial.meter.model}", "--context-window", str(WINDOW)]
        command += ["--sandbox", "bubblewrap", "--offline", "--warm", "0", "--max-tokens", str(trial.budget)]
        # Only tokens end a run, however slow the server is.
        command += ["--timeout", "24h", "--test-timeout", "3s", "--command-timeout", "60s", *flags]
        environment = {**os.environ, "OPENAI_BASE_URL": trial.meter.url, "HYDRA_HOME": str(trial.work / home)}
        environment["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        if ended.returncode not in (0, 1, 3):
            raise RuntimeError(f"hydra exited with {ended.returncode} on {bug.name}: {ended.stderr[-2000:]}")
        result = json.loads(ended.stdout)
        program = git(repository, "show", f"{result.get('branch') or 'HEAD'}:{bug.path}")
    return Outcome(program, result["verdict"] == "verified", result["ending"])


def resample(trial: Trial) -> Outcome:
    """Repeats hydra's first prompt, so that the wording is not what is compared, until the shown tests pass."""
    bug, meter, request = trial.bug, trial.meter, trial.request
    if request is None:
        raise RuntimeError(f"resampling {bug.name} needs the transcript of the default arm; run that first")
    prompt, tried = 0, {bug.faulty}
    while (room := trial.budget - meter.tokens - prompt) >= SHORTEST_REPLY:
        reply = meter.complete(request | {"max_tokens": min(request["max_tokens"], room)})
        prompt = reply["usage"]["total_tokens"] - written(reply)
        program = with_definitions(bug.faulty, reply["choices"][0]["message"]["content"])
        if program not in tried and bug.passes(program, trial.shown):
            return Outcome(program, True, "fixed")
        tried.add(program)
    return Outcome(bug.faulty, False, "out_of_budget")


def with_definitions(program: str, reply: str) -> str:
    """Appends a reply's imports and definitions, which thereby replace their namesakes."""
    for code in re.findall(r"```\w*\n(.*?)```", reply, re.DOTALL) or [reply]:
        try:
            statements = ast.parse(code).body
        except SyntaxError:
            continue
        kinds = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
        program += "".join(f"\n{ast.unparse(node)}\n" for node in statements if isinstance(node, kinds))
    return program


DEFAULT = "default"
ARMS: dict[str, Callable[[Trial], Outcome]] = {
    DEFAULT: lambda trial: fix(trial, trial.hydra, "home"),
    "no Reaper": lambda trial: fix(trial, trial.hydra, "home", "--reaper=false"),
    "resampling": resample,
    "first release": lambda trial: fix(trial, trial.first_hydra, "first-home"),
}
