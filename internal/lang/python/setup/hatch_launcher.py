"""Runs Hatch with the project's one environment in place of each of its own, since a sandbox can install nothing."""

import sys

from hatch.cli import main
from hatch.env.plugin.interface import EnvironmentInterface
from hatch.env.virtual import VirtualEnvironment

VirtualEnvironment.exists = VirtualEnvironment.dependencies_in_sync = lambda self: True
VirtualEnvironment.check_compatibility = lambda self: None
VirtualEnvironment.dependency_hash = lambda self: ""
VirtualEnvironment.command_context = EnvironmentInterface.command_context
sys.exit(main())
