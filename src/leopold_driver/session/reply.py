"""How a turn ended."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel


class Outcome(StrEnum):
    ANSWERED = "answered"
    NO_STRUCTURED_REPLY = "no_structured_reply"
    NO_LOGIN = "no_login"
    NO_CREDIT = "no_credit"
    INVALID_REQUEST = "invalid_request"
    LIMITED = "limited"
    OVERLOADED = "overloaded"
    CONTEXT_FULL = "context_full"
    OUT_OF_TURNS = "out_of_turns"
    OUT_OF_BUDGET = "out_of_budget"
    COST_UNKNOWN = "cost_unknown"
    INTERRUPTED = "interrupted"
    TIMED_OUT = "timed_out"
    CRASHED = "crashed"


@dataclass(frozen=True)
class Reply:
    outcome: Outcome
    text: str = ""
    """The last thing that the model said."""

    data: "BaseModel | None" = None
    """An instance of the session's `reply_type`, if the turn was answered."""

    cost_usd: float = 0.0
    """What the session has spent since its previous reply, on background work too."""

    cost_known: bool = True
    """False if a request was cut off or Claude Code gave no figure, so that `cost_usd` may be too low."""

    detail: str = ""
    """Why the turn was not answered, in Claude Code's own words where it gave any."""

    resets_at: float | None = None
    """When a `LIMITED` session can work again, in seconds since the epoch."""

    session_id: str | None = None

    sent: bool = True
    """False if the turn ended before the message went out."""

    earlier: tuple[str, ...] = ()
    """What the model said before `text` in this turn, between its tool calls."""

    was_finished: bool = False
    """Whether `text` is a whole answer although we halted the turn, as when its last request met a limit."""

    lasting: bool = False
    """Whether an `INVALID_REQUEST` would befall any conversation, as with an unknown model."""

    remedy: str = ""
    """What to do about it, where more is known than the outcome."""
