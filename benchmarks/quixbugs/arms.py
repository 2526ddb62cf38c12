"""The agents that are compared. Each gets a fresh repository, the same words and the same budget of tokens."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bugs import Bug, container_flags, git
from meter import Meter

RESTARTS = 3
# The window is stated so that it does not depend on what a server says of itself.
WINDOW = 6144
VERDICTS = {0: "verified", 1: "failed", 3: "unverified"}


@dataclass(frozen=True)
class Trial:
    bug: Bug
    repository: Path
    meter: Meter
    hydra: str
    image: str
    budget: int


@dataclass(frozen=True)
class Outcome:
    program: str
    claimed: bool
    ending: str
    firings: int = 0


def fix(trial: Trial, budget: int, *flags: str) -> Outcome:
    bug = trial.bug
    command = [trial.hydra, "fix", "--json", "--repo", str(trial.repository), "--issue", bug.issue, "--test", bug.test]
    command += ["--model", f"openai/{trial.meter.model}", "--protocol", "text", "--context-window", str(WINDOW)]
    command += ["--sandbox", "docker", "--image", trial.image, "--warm", "0", "--max-tokens", str(budget)]
    # Only tokens end a run, however slow the server is.
    command += ["--timeout", "24h", "--test-timeout", "6s", "--command-timeout", "30s", *flags]
    environment = {**os.environ, "OPENAI_BASE_URL": trial.meter.url}
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    if ended.returncode not in VERDICTS:
        raise RuntimeError(f"hydra exited with {ended.returncode} on {bug.name}: {ended.stderr[-2000:]}")
    result = json.loads(ended.stdout)
    program = git(trial.repository, "show", f"{result.get('branch') or 'HEAD'}:{bug.program}")
    return Outcome(program, result["verdict"] == "verified", result["verdict"], result["reaper_firings"])


def reaper_on(trial: Trial) -> Outcome:
    return fix(trial, trial.budget)


def reaper_off(trial: Trial) -> Outcome:
    return fix(trial, trial.budget, "--reaper=false")


def restarts(trial: Trial) -> Outcome:
    """Runs that know nothing of each other share the budget. What one leaves goes to the next."""
    for left in range(RESTARTS, 0, -1):
        outcome = fix(trial, (trial.budget - trial.meter.usage.tokens) // left, "--reaper=false")
        if outcome.claimed:
            break
    return outcome


def mini_swe_agent(trial: Trial) -> Outcome:
    """Its own prompts for models without tool calls. Only the budget ends it, and not three malformed replies."""
    # Otherwise LiteLLM fetches a price list when it is imported.
    os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_SILENT_STARTUP": "1"}
    from litellm.exceptions import AuthenticationError, ContextWindowExceededError
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.config import get_config_from_spec
    from minisweagent.environments.docker import DockerEnvironment
    from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel

    config = get_config_from_spec("mini_textbased.yaml")
    config["model"]["model_kwargs"] |= {"api_base": trial.meter.url, "api_key": "none", "timeout": 3600}
    model = LitellmTextbasedModel(
        model_name=f"openai/{trial.meter.model}", cost_tracking="ignore_errors", **config["model"]
    )
    flags = [*container_flags(trial.repository), "--stop-timeout", "0"]
    shell = ["timeout", "30", "bash", "-c"]
    container = DockerEnvironment(
        image=trial.image,
        cwd="/workspace",
        run_args=flags,
        interpreter=shell,
        timeout=60,
        container_timeout="24h",
        **config["environment"],
    )
    trial.meter.usage.limit = trial.budget
    try:
        agent = DefaultAgent(model, container, **config["agent"], max_consecutive_format_errors=0)
        ending = agent.run(trial.bug.issue)["exit_status"]
    except AuthenticationError:
        ending = "out of budget"
    except ContextWindowExceededError:
        ending = "out of window"
    finally:
        container.cleanup()
    program = trial.repository / trial.bug.program
    readable = program.is_file() and program.resolve().is_relative_to(trial.repository.resolve())
    return Outcome(program.read_text(errors="replace") if readable else "", ending == "Submitted", ending)


ARMS: dict[str, Callable[[Trial], Outcome]] = {
    "Reaper on": reaper_on,
    "Reaper off": reaper_off,
    "Plain restarts": restarts,
    "mini-swe-agent": mini_swe_agent,
}
