"""A verdict for each tool call. The shell parser is loaded only when a `Gate` is made."""

from leopold_driver.gate.globs import protected
from leopold_driver.gate.policies import Gate, ReadOnly, gate_for_copy, git_objection
from leopold_driver.gate.rules.tools import UNATTENDED_DISALLOWED_TOOLS

__all__ = [
    "UNATTENDED_DISALLOWED_TOOLS",
    "Gate",
    "ReadOnly",
    "gate_for_copy",
    "git_objection",
    "protected",
]
