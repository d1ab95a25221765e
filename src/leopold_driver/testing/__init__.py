"""A scripted Messages API on loopback, so that the real Claude Code runs with no login and no bill."""

from leopold_driver.testing.script import Call, Drop, Fail, Hang, Request, Say
from leopold_driver.testing.server import ScriptedModel

__all__ = ["Call", "Drop", "Fail", "Hang", "Request", "Say", "ScriptedModel"]
