"""Claude Code replaces a long conversation with a summary. This is our say before and after it does."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

# Claude Code compacts this far below the model's limit.
_BUFFER_TOKENS = 33_000
_GRACE_TOKENS = 20_000


@dataclass(frozen=True)
class Compaction:
    is_unwelcome: Callable[[], bool]
    """Asked just before it. If so, it is put off for as long as the context has room."""

    afterword: Callable[[], Awaitable[str]]
    """What the model is told beside the summary. Claude Code passes on at most 10,000 characters."""


@dataclass(frozen=True)
class Fullness:
    tokens: int
    threshold: int
    """At this many, Claude Code compacts before its next request."""

    @classmethod
    def read(cls, usage: Mapping[str, Any] | None) -> "Fullness | None":
        match usage:
            case {"totalTokens": int(tokens), "autoCompactThreshold": int(threshold)}:
                return cls(tokens, threshold)
            case {"totalTokens": int(tokens), "maxTokens": int(limit)}:
                return cls(tokens, limit - _BUFFER_TOKENS)
        return None

    @property
    def is_due(self) -> bool:
        return self.tokens >= self.threshold

    @property
    def can_wait(self) -> bool:
        """One that is not due follows a request that the API refused, and only compacting saves that turn."""
        return self.is_due and self.tokens < self.threshold + _GRACE_TOKENS
