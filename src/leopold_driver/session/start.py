"""Opening a session, and what can be done with one."""

import importlib
import os
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Protocol

from leopold_driver.session.activity import Server
from leopold_driver.session.login import find_login
from leopold_driver.session.options import SessionOptions
from leopold_driver.session.reply import Reply


class Session(Protocol):
    """One conversation with one Claude Code process. Any task may use it; turns are taken in order."""

    @property
    def alive(self) -> bool:
        """Whether it can take another turn."""

    @property
    def session_id(self) -> str | None:
        """What to resume, once a turn has been taken. None if Claude Code did not start."""

    @property
    def skills(self) -> tuple[str, ...]:
        """The names of the skills that the model can use."""

    async def turn(
        self, text: str, *, timeout: float | None = None, pause_if: Callable[[], object] | None = None
    ) -> Reply:
        """Say `text`, exactly as written, and wait for the turn to end in whichever way.

        `pause_if` is asked between a tool's result and the next request. If it holds, the turn ends there as
        `NO_STRUCTURED_REPLY`, and background work goes on.
        """

    async def ask(self, text: str, *, timeout: float | None = None) -> Reply:
        """Like `turn`, but raise a `TurnError` unless it was answered."""

    async def aside(self, text: str, *, tools: Collection[str], most_requests: int, timeout: float) -> Reply:
        """A turn that nobody sees or is asked about: of its activity, only `Spent` is told.

        It may call only `tools`, and those as the policy allows, with no appeal. `compaction` waits for it.
        """

    async def is_about_to_compact(self) -> bool:
        """Whether the context is so full that Claude Code would compact it before the next request."""

    async def interrupt(self) -> None:
        """End the turn under way, if there is one, as `INTERRUPTED`."""

    async def has_jobs(self) -> bool:
        """Whether a subagent, a background command or a detached process of the agent's is running."""

    async def has_loose_ends(self) -> bool:
        """Like `has_jobs`, but also true of a job that ended too late for the last reply."""

    async def servers(self) -> list[Server]:
        """Its MCP servers as they are now. Empty if Claude Code does not say."""

    async def wait_for_jobs(self, timeout: float, *, seen: bool = False) -> bool:
        """Wait for what the agent left running, and say whether it ended.

        With nothing running, the agent is waiting for something that we cannot see: the whole `timeout`
        passes, and the answer is False. The model hears of finished jobs with the next turn, not before.
        `seen` says that `has_jobs` was true just now, so that nothing running means that they have ended.
        """

    async def comes_to_rest(self) -> bool:
        """Stop all work, and say whether starting over would give what a new process would."""

    async def begin_to_start_over(self) -> None:
        """Have the conversation emptied, without waiting. CLAUDE.md is read at the next turn."""

    async def has_started_over(self) -> bool:
        """Wait for the empty conversation, with a new id and no cost. If this is False, close the session."""

    async def settle(self, grace: float) -> None:
        """Give background tasks `grace` seconds, then stop all work until the next turn."""


@asynccontextmanager
async def start_session(options: SessionOptions) -> AsyncIterator[Session]:
    """Start Claude Code. If that fails, the first turn says why. Leaving ends all that it started."""
    from anyio import to_thread

    from leopold_driver.session.process import ClaudeProcess

    if isinstance(options.login, str):
        environment = options.confinement.environment(os.environ)
        login = await to_thread.run_sync(find_login, options.login, options.cwd, environment)
        options = replace(options, login=login)
    async with aclosing(ClaudeProcess(options)) as process:
        await process.start()
        # The SDK takes a second to import, during which the loop must still answer a Ctrl-C.
        await to_thread.run_sync(importlib.import_module, f"{__package__}.live", abandon_on_cancel=True)
        from leopold_driver.session.live import LiveSession

        session = LiveSession(options, process)
        try:
            await session.open()
            yield session
        finally:
            await session.close()
