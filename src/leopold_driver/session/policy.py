"""What a session needs from a gate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Verdict:
    """Whether a tool call may run. The reason for a denial is written for the model to act on."""

    allowed: bool
    reason: str = ""


class Policy(Protocol):
    def check(self, tool: str, tool_input: Mapping[str, Any], /) -> Verdict: ...
