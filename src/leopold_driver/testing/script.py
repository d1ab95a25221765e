"""What a script sees, and what it can answer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

# A role is told by the reply that the request asks for, so scripts do not depend on a prompt's wording.
_ROLE_FIELDS = {
    "criteria": "final_reviewer",
    "status": "worker",
    "charter_clear": "judge",
    "approved": "reviewer",
}


@dataclass(frozen=True)
class Request:
    """One request from Claude Code."""

    body: Mapping[str, Any] = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    @property
    def role(self) -> str | None:
        """`worker`, `judge`, `reviewer` or `final_reviewer`; None for any other, such as a subagent's."""
        for tool in self.body.get("tools", []):
            if tool["name"] == "StructuredOutput":
                fields = tool["input_schema"].get("properties", {})
                return next((role for name, role in _ROLE_FIELDS.items() if name in fields), None)
        return None

    @property
    def item(self) -> str | None:
        """The text of the plan item that this conversation is about, if it is about one."""
        _, found, rest = self.prompt.partition("\n<item>\n")
        return rest.partition("\n</item>")[0] if found else None

    @property
    def tools(self) -> list[str]:
        """The tools that the model could call at once."""
        return [tool["name"] for tool in self.body.get("tools", []) if not tool.get("defer_loading")]

    @property
    def system(self) -> str:
        """The system prompt, which holds the mission, the charter and the guardrails."""
        return _text(self.body.get("system", ""))

    @property
    def prompt(self) -> str:
        """What was said to the model before its first reply."""
        return _text(self.body["messages"][: next(iter(self._replies), None)])

    @property
    def latest(self) -> str:
        """What was said to the model since its last reply, tool results included."""
        return _text(self.body["messages"][max(self._replies, default=-1) + 1 :])

    @property
    def text(self) -> str:
        """The system prompt and every message."""
        return _text([self.body.get("system", ""), *self.body["messages"]])

    @property
    def _replies(self) -> list[int]:
        return [n for n, message in enumerate(self.body["messages"]) if message["role"] == "assistant"]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(content.get("text") or content.get("content") or "")
    return str(content)


@dataclass(frozen=True)
class Say:
    """Reply in prose, which ends the turn."""

    text: str
    _: KW_ONLY
    headers: Mapping[str, str] = field(default_factory=dict)
    input_tokens: int | None = None
    """How full the context is said to be. Near the model's limit, Claude Code compacts it."""


@dataclass(frozen=True)
class Call:
    """Call a tool, which Claude Code then really runs. A structured reply is a call of `StructuredOutput`."""

    tool: str
    input: Mapping[str, Any]
    _: KW_ONLY
    headers: Mapping[str, str] = field(default_factory=dict)
    input_tokens: int | None = None


@dataclass(frozen=True)
class Fail:
    """Answer with an API error."""

    status: int
    type: str = "api_error"
    message: str = "The scripted model failed on purpose."
    _: KW_ONLY
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Drop:
    """Close the connection with no answer."""


@dataclass(frozen=True)
class Hang:
    """Give no answer for as long as the model runs."""


Step = Say | Call | Fail | Drop | Hang
Script = Callable[[Request], Step | Iterable[Step]]
