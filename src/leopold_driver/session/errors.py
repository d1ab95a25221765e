"""One error for each way that a turn can go unanswered."""

from datetime import datetime
from typing import ClassVar

from leopold_driver.errors import LeopoldError
from leopold_driver.session.binary import claude_command
from leopold_driver.session.reply import Outcome, Reply


class TurnError(LeopoldError):
    """A turn ended without an answer. `reply` has its cost and the details."""

    outcome: ClassVar[Outcome]
    cause: ClassVar[str] = "The turn was not answered"
    remedy: ClassVar[str] = "Try again."

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self.reply = reply

    def __str__(self) -> str:
        detail, resets_at = self.reply.detail.rstrip(". \n"), self.reply.resets_at
        until = f" until {datetime.fromtimestamp(resets_at).astimezone():%a %H:%M %Z}" if resets_at else ""
        remedy = self.reply.remedy or self.remedy.format(claude=claude_command())
        return f"{self.cause}{until}{f' ({detail})' if detail else ''}. {remedy}"


class NoStructuredReplyError(TurnError):
    outcome = Outcome.NO_STRUCTURED_REPLY
    cause = "The model gave no reply of the required form"
    remedy = "Ask again, and say what was wrong."


class NoLoginError(TurnError):
    outcome = Outcome.NO_LOGIN
    cause = "Claude Code has no working login"
    remedy = "Run `{claude} auth login`, or set ANTHROPIC_API_KEY to a valid key."


class NoCreditError(TurnError):
    outcome = Outcome.NO_CREDIT
    cause = "The account has no credit"
    remedy = "Add credit in the Claude Console, or use another login."


class InvalidRequestError(TurnError):
    outcome = Outcome.INVALID_REQUEST
    cause = "The request was refused"
    remedy = "Check the model's name and Claude Code's settings."


class LimitedError(TurnError):
    outcome = Outcome.LIMITED
    cause = "The subscription's usage limit is reached"
    remedy = "Wait for it to reset."


class OverloadedError(TurnError):
    outcome = Outcome.OVERLOADED
    cause = "The API is busy or out of reach"
    remedy = "Check the connection, and try again in a minute."


class ContextFullError(TurnError):
    outcome = Outcome.CONTEXT_FULL
    cause = "The conversation no longer fits the model's context"
    remedy = "Start a new session."


class OutOfTurnsError(TurnError):
    outcome = Outcome.OUT_OF_TURNS
    cause = "The model used all its turns"
    remedy = "Raise max_turns, or ask for less at once."


class OutOfBudgetError(TurnError):
    outcome = Outcome.OUT_OF_BUDGET
    cause = "The budget is spent"
    remedy = "Raise budget_usd to go on."


class CostUnknownError(TurnError):
    outcome = Outcome.COST_UNKNOWN
    cause = "The cost cannot be read from Claude Code, so the budget cannot be kept"
    remedy = "Upgrade or reinstall Leopold, which brings a Claude Code that it can read, or lift budget_usd."


class TurnInterruptedError(TurnError):
    outcome = Outcome.INTERRUPTED
    cause = "The turn was interrupted"
    remedy = "Send another message to go on."


class TimedOutError(TurnError):
    outcome = Outcome.TIMED_OUT
    cause = "The turn ran out of time"
    remedy = "Allow it more time, or ask for less at once."


class CrashedError(TurnError):
    outcome = Outcome.CRASHED
    cause = "Claude Code failed"
    remedy = "Start a new session; if it fails again, check that `{claude}` runs in that folder."


_BY_OUTCOME = {error.outcome: error for error in TurnError.__subclasses__()}


def error_for(reply: Reply) -> TurnError:
    """The error for a reply that was not answered."""
    return _BY_OUTCOME[reply.outcome](reply)
