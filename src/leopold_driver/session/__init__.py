"""Conversations with Claude Code. The SDK is imported here alone, and only when a session opens."""

from leopold_driver.session.activity import (
    Activity,
    Denied,
    Option,
    Question,
    Server,
    Spent,
    TextDelta,
    ToolCall,
)
from leopold_driver.session.compaction import Compaction
from leopold_driver.session.errors import (
    ContextFullError,
    CostUnknownError,
    CrashedError,
    InvalidRequestError,
    LimitedError,
    NoCreditError,
    NoLoginError,
    NoStructuredReplyError,
    OutOfBudgetError,
    OutOfTurnsError,
    OverloadedError,
    TimedOutError,
    TurnError,
    TurnInterruptedError,
    error_for,
)
from leopold_driver.session.login import Login, find_login
from leopold_driver.session.options import Appeal, OwnTool, SessionOptions
from leopold_driver.session.policy import Policy, Verdict
from leopold_driver.session.reply import Outcome, Reply
from leopold_driver.session.start import Session, start_session

__all__ = [
    "Activity",
    "Appeal",
    "Compaction",
    "ContextFullError",
    "CostUnknownError",
    "CrashedError",
    "Denied",
    "InvalidRequestError",
    "LimitedError",
    "Login",
    "NoCreditError",
    "NoLoginError",
    "NoStructuredReplyError",
    "Option",
    "OutOfBudgetError",
    "OutOfTurnsError",
    "Outcome",
    "OverloadedError",
    "OwnTool",
    "Policy",
    "Question",
    "Reply",
    "Server",
    "Session",
    "SessionOptions",
    "Spent",
    "TextDelta",
    "TimedOutError",
    "ToolCall",
    "TurnError",
    "TurnInterruptedError",
    "Verdict",
    "error_for",
    "find_login",
    "start_session",
]
