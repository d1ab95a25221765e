"""Run Claude Code unattended. These names, and those of `leopold_driver.testing`, are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leopold_driver.api import open_session
    from leopold_driver.brief import Brief
    from leopold_driver.driver.loop import drive
    from leopold_driver.errors import BriefError, LeopoldError, UsageError
    from leopold_driver.gate import Gate
    from leopold_driver.leo.tasks.run import run_task
    from leopold_driver.session import (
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
        Verdict,
    )

__all__ = [
    "Brief",
    "BriefError",
    "ContextFullError",
    "CostUnknownError",
    "CrashedError",
    "Gate",
    "InvalidRequestError",
    "LeopoldError",
    "LimitedError",
    "NoCreditError",
    "NoLoginError",
    "NoStructuredReplyError",
    "OutOfBudgetError",
    "OutOfTurnsError",
    "OverloadedError",
    "TimedOutError",
    "TurnError",
    "TurnInterruptedError",
    "UsageError",
    "Verdict",
    "drive",
    "open_session",
    "run_task",
]

# Each is imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "Brief": "brief",
    "BriefError": "errors",
    "Gate": "gate",
    "LeopoldError": "errors",
    "UsageError": "errors",
    "drive": "driver.loop",
    "open_session": "api",
    "run_task": "leo.tasks.run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'session')}"), name)
