"""What a session tells and asks its owner while it works."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class TextDelta:
    """The next piece of what the model is saying."""

    text: str


@dataclass(frozen=True)
class ToolCall:
    """A call that the policy allowed, just before it runs."""

    tool: str
    input: Mapping[str, Any]


@dataclass(frozen=True)
class Denied:
    tool: str
    input: Mapping[str, Any]
    reason: str


@dataclass(frozen=True)
class Spent:
    total_usd: float
    """Since this session was opened: a resumed conversation starts from zero."""


Activity = TextDelta | ToolCall | Denied | Spent


@dataclass(frozen=True)
class Server:
    """An MCP server, as Claude Code finds it."""

    name: str
    status: str
    """`connected`, `failed`, `needs-auth`, `pending` or `disabled`."""

    error: str = ""


@dataclass(frozen=True)
class Option:
    label: str
    description: str = ""


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[Option, ...] = ()
    multiple: bool = False
