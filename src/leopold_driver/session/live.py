"""A session on a running Claude Code."""

import itertools
import math
import os
from collections.abc import Callable, Collection
from dataclasses import replace

import anyio
from claude_agent_sdk import ClaudeSDKClient

from leopold_driver.session.activity import Server
from leopold_driver.session.background import Background
from leopold_driver.session.binary import claude_command
from leopold_driver.session.checkpoints import Checkpoints
from leopold_driver.session.control import (
    ANSWER_SECONDS,
    CLEAR,
    STOP_SECONDS,
    ControlledWire,
    UnreadableCostError,
)
from leopold_driver.session.ending import Frame, conclude
from leopold_driver.session.errors import error_for
from leopold_driver.session.login import awaits_renewal
from leopold_driver.session.options import SessionOptions
from leopold_driver.session.process import ClaudeProcess
from leopold_driver.session.progress import Progress, Turn
from leopold_driver.session.reply import Outcome, Reply
from leopold_driver.session.watch import Watch

_PARTING_SECONDS = 0.25  # For each courtesy while we are being cancelled or closed.


class LiveSession:
    """See `Session`. It owns no task group: the SDK's reader drives it, so any task may use it."""

    def __init__(self, options: SessionOptions, process: ClaudeProcess) -> None:
        self._options = options
        self._id = process.session_id
        self._watch = Watch()
        self._progress = Progress(options, self._watch)
        self._wire = ControlledWire(process, self._watch, self._follow)
        self._checkpoints = Checkpoints(
            options, self._progress, self._watch, self._count, self._wire.read_fullness
        )
        self._background = Background(self._wire, self._progress, self._watch, self._checkpoints)
        self._client = ClaudeSDKClient(self._checkpoints.sdk_options(), self._wire)
        self._one_at_a_time = anyio.Lock()
        self._subscription = False
        self._reported_usd = 0.0
        self.session_id: str | None = None
        self.skills: tuple[str, ...] = ()

    @property
    def alive(self) -> bool:
        return self._wire.alive

    async def open(self) -> None:
        try:
            with self._watch.unless(lambda: not self.alive):
                await self._client.connect()
                await self._take_stock()
        except Exception as error:
            self._wire.ended = f"it could not start: {error}"

    async def _take_stock(self) -> None:
        await self._wire.find_family()
        info = await self._client.get_server_info() or {}
        self._subscription = bool(info.get("account", {}).get("subscriptionType"))
        if self._options.resume:
            self._progress.spent_before = await self._read_total(ANSWER_SECONDS) or 0.0
        await self._list_skills()
        self.session_id = self._id if self.alive else None

    async def _list_skills(self) -> None:
        if self._options.project_context:
            self.skills = await self._wire.list_skills()

    def _follow(self, frame: Frame) -> None:
        self._progress.follow(frame)
        if frame.get("type") == "assistant" and not frame.get("error") and not self._checkpoints.heeded:
            self._wire.end("it runs with hooks switched off, so its tool calls cannot be checked")

    async def close(self) -> None:
        self._progress.abort(Outcome.INTERRUPTED, "the session was closed")
        with anyio.CancelScope(shield=True):
            try:
                if self.session_id and not self._background.is_quiet():
                    await self._count(_PARTING_SECONDS)
                await self._wire.end_input()
            finally:
                self._wire.end("the session was closed")
                await self._client.disconnect()
                await self._wire.close()

    async def ask(self, text: str, *, timeout: float | None = None) -> Reply:
        reply = await self.turn(text, timeout=timeout)
        if reply.outcome is not Outcome.ANSWERED:
            raise error_for(reply)
        return reply

    async def turn(
        self, text: str, *, timeout: float | None = None, pause_if: Callable[[], object] | None = None
    ) -> Reply:
        return await self._turn(text, timeout, pause_if, aside_tools=None)

    async def aside(self, text: str, *, tools: Collection[str], most_requests: int, timeout: float) -> Reply:
        requests = itertools.count(1)
        return await self._turn(text, timeout, lambda: next(requests) >= most_requests, aside_tools=tools)

    async def _turn(
        self,
        text: str,
        timeout: float | None,
        pause_if: Callable[[], object] | None,
        aside_tools: Collection[str] | None,
    ) -> Reply:
        progress = self._progress
        async with self._one_at_a_time:
            self._raise_fault()
            turn = progress.begin_turn()
            turn.pause_if, turn.aside_tools = pause_if, aside_tools
            try:
                await self._take(turn, text, math.inf if timeout is None else timeout)
            except BaseException:
                progress.abort(Outcome.INTERRUPTED)
                with anyio.move_on_after(_PARTING_SECONDS, shield=True):
                    await self._cut_off(turn)
                raise
            finally:
                progress.turn = None
                self._watch.notify()
            self._raise_fault()
            return self._reply(turn)

    async def interrupt(self) -> None:
        if self._progress.turn:
            self._progress.abort(Outcome.INTERRUPTED)
        await anyio.lowlevel.checkpoint()

    async def _take(self, turn: Turn, text: str, seconds: float) -> None:
        progress = self._progress

        def over() -> bool:
            return turn.ending is not None or turn.aborted or not self.alive

        deadline = anyio.current_time() + seconds
        with anyio.CancelScope(deadline=deadline), self._watch.unless(over):
            # Sent into a turn that a background task set off, our message would share that turn's reply.
            await self._watch.until(lambda: not progress.replying)
            progress.check_budget()
            if progress.halted or over():
                return
            turn.sent = True
            await self._wire.say(turn.id, text)
        while not over():
            with anyio.CancelScope(deadline=deadline) as clock:
                await self._watch.until(lambda: over() or turn.questions)
            if clock.cancelled_caught:
                progress.abort(Outcome.TIMED_OUT, f"no result in {seconds:g} s")
            elif not over():
                asked_at = anyio.current_time()
                with self._watch.unless(over):
                    await self._answer(turn)
                deadline += anyio.current_time() - asked_at
        if turn.ending is None and self.alive:
            with anyio.move_on_after(STOP_SECONDS) as patience:
                await self._cut_off(turn)
            if patience.cancelled_caught:
                self._wire.end("it did not stop when told to, and was killed")

    async def _answer(self, turn: Turn) -> None:
        assert self._options.on_question is not None
        asked = turn.questions[0]
        await self._count()
        if not self._progress.halted:
            asked.answer = await self._options.on_question(asked.question)
            if asked.answer is None:
                self._progress.abort(Outcome.INTERRUPTED, "a question was left unanswered")
                return
            await self._count()
            self._progress.check_budget()
        turn.questions.remove(asked)
        self._watch.notify()

    async def _cut_off(self, turn: Turn) -> None:
        await self._wire.interrupt(cancel_queued=True)
        await self._watch.until(
            lambda: (
                turn.ending
                or not self.alive
                or ((turn.withdrawn or not turn.sent) and not self._progress.replying)
            )
        )

    def _reply(self, turn: Turn) -> Reply:
        progress = self._progress
        if turn.ending:
            reply = conclude(turn.ending, self._options.reply_type)
        else:
            crashed = Reply(Outcome.CRASHED, detail=self._wire.ended or "", remedy=self._wire.remedy)
            reply = replace(progress.halted or crashed, text=turn.said)
        if turn.paused and reply.outcome is Outcome.INTERRUPTED and not progress.halted:
            reply = replace(reply, outcome=Outcome.NO_STRUCTURED_REPLY, detail="the turn was paused")
        if reply.outcome is Outcome.NO_LOGIN and self._awaits_renewal(turn):
            detail = "the login's token has expired, and Claude Code could not renew it"
            remedy = f"Try again in a minute. If it lasts, run `{claude_command()} auth login`."
            reply = replace(reply, outcome=Outcome.OVERLOADED, detail=detail, remedy=remedy)
        if reply.outcome not in (Outcome.ANSWERED, Outcome.NO_STRUCTURED_REPLY):
            progress.halt(reply.outcome)  # Whatever stopped this turn holds for background work too.
        died = turn.sent and turn.ending is None and not self.alive
        lost = died or progress.uncounted or progress.unreadable
        cost = progress.spent - self._reported_usd
        self._reported_usd, progress.uncounted = progress.spent, False
        reply = replace(reply, earlier=tuple(turn.earlier))
        return replace(reply, cost_usd=cost, cost_known=not lost, session_id=self.session_id, sent=turn.sent)

    def _awaits_renewal(self, turn: Turn) -> bool:
        environment = self._options.confinement.environment(os.environ)
        return self._subscription and awaits_renewal(turn.refusal, environment)

    def _raise_fault(self) -> None:
        fault, self._progress.fault = self._progress.fault, None
        if fault:
            raise fault

    async def _read_total(self, timeout: float) -> float | None:
        try:
            return await self._wire.read_total(timeout, subscription=self._subscription)
        except UnreadableCostError as error:
            self._progress.lose_count(str(error))
            return None

    async def _count(self, timeout: float = ANSWER_SECONDS) -> None:
        total = await self._read_total(timeout)
        if total is not None:
            self._progress.count(total)

    async def has_jobs(self) -> bool:
        return await self._background.has_jobs()

    async def has_loose_ends(self) -> bool:
        return await self._background.has_loose_ends()

    async def is_about_to_compact(self) -> bool:
        fullness = await self._wire.read_fullness()
        return fullness is not None and fullness.is_due

    async def servers(self) -> list[Server]:
        return await self._wire.list_servers()

    async def wait_for_jobs(self, timeout: float, *, seen: bool = False) -> bool:
        return await self._background.wait_for_jobs(timeout, seen=seen)

    async def settle(self, grace: float) -> None:
        await self._settle(grace)

    async def _settle(self, grace: float) -> bool:
        """Returns whether a process is left, such as an MCP server."""
        async with self._one_at_a_time:
            await self._background.stop(grace)
            return self._options.can_start_processes and await self._background.kill_strays()

    async def comes_to_rest(self) -> bool:
        family, progress = self._wire.family, self._progress
        has_children = await self._settle(0)
        # A start-up hook would not run again, and a server would go on with the code that it started with.
        if not self.alive or family is None or progress.had_start_hook or progress.uncounted:
            return False
        if CLEAR in self.skills:  # The user's command of that name hides Claude Code's.
            return False
        return not has_children

    async def begin_to_start_over(self) -> None:
        progress = self._progress
        async with self._one_at_a_time:
            turn, progress.was_reset = progress.begin_turn(), False
            # If such a command has appeared since the skills were listed, the model must not be given it.
            self._checkpoints.withholding = True
            await self._wire.clear(turn.id)

    async def has_started_over(self) -> bool:
        progress = self._progress
        async with self._one_at_a_time:
            turn = progress.turn
            assert turn is not None
            try:
                with anyio.move_on_after(ANSWER_SECONDS):
                    await self._watch.until(lambda: (turn.ending and progress.idle) or not self.alive)
            finally:
                progress.turn, self._checkpoints.withholding = None, False
            if not (progress.was_reset and turn.ending and self.alive):
                return False
            progress.spent = progress.spent_before = self._reported_usd = 0.0
            self._checkpoints.forget_news()
            self.session_id = self._id = turn.ending.result["session_id"]
            await self._list_skills()
            return self.alive and not progress.had_start_hook
