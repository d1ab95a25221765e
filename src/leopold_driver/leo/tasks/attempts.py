"""The conversations of one run, and what they cost together."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace

import anyio

from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.documents.tool import tool_for_task
from leopold_driver.leo.memory.history import Author, recording
from leopold_driver.leo.permissions.audience import OWNER_ALONE
from leopold_driver.leo.tasks import sight
from leopold_driver.leo.tasks.answer import answer_in
from leopold_driver.leo.tasks.holds import HeldError, Limit, limit_in_words
from leopold_driver.leo.tasks.logs import Log
from leopold_driver.leo.tasks.meter import Meter
from leopold_driver.leo.tasks.tools import TaskTools
from leopold_driver.prompts import render
from leopold_driver.session import (
    Activity,
    Denied,
    Outcome,
    Reply,
    Session,
    Spent,
    ToolCall,
    error_for,
    start_session,
)
from leopold_driver.text import one_line

_PASSING_FAULTS = (Outcome.OVERLOADED, Outcome.CRASHED, Outcome.TIMED_OUT)
_LONGEST_PAUSE = 60
_ERRAND_TURNS = 5
_ERRAND_SECONDS = 120.0
# An agent that starts a job whenever one ends would otherwise use all of its time, and make no report.
_MOST_WAITS = 5
_LAST_WORD_SECONDS = 120.0


class Attempts:
    def __init__(self, config: Config, task: Task, meter: Meter, log: Log) -> None:
        self._config = config
        self._task = task
        self._meter = meter
        self._log = log
        self.audience = OWNER_ALONE
        self.limit: Limit | None = None
        """The subscription's, if a conversation met it."""

        self.calls: list[ToolCall | Denied] = []
        """Of the last conversation, as `unseen_servers` is."""

        self.unseen_servers: list[sight.BlindSpot] = []
        self.tools = TaskTools(config, task, self.audience)
        """Of the last try, with what it attached and planned."""

    async def answer(self, prompt: str) -> str:
        """Raise `HeldError` if it has to wait, or else the last try's `TurnError` if none was answered."""
        settings, meter = self._task.settings, self._meter
        while True:
            meter.tries += 1
            self.tools = TaskTools(self._config, self._task, self.audience)
            reply = await self._converse(prompt, settings.max_turns, settings.timeout, self.tools)
            if reply.outcome is Outcome.LIMITED:
                self.limit = Limit.met(reply.resets_at, time.time())
            if reply.outcome is Outcome.ANSWERED or (self.limit and reply.was_finished):
                return answer_in(reply)
            if self.limit:
                raise HeldError(limit_in_words(self._config, self.limit.until))
            if reply.outcome is Outcome.OUT_OF_BUDGET and self._left != 0:
                raise HeldError(meter.allowance.refusal() or "The budget ran out.")
            if reply.outcome not in _PASSING_FAULTS or meter.tries > self._task.retries or self._left == 0:
                raise error_for(reply)
            pause = min(4 ** (meter.tries - 1), _LONGEST_PAUSE)
            self._log.write(f"Try {meter.tries} failed, and the next is in {pause} s: {error_for(reply)}")
            await anyio.sleep(pause)

    async def errand(self, prompt: str) -> None:
        """A short conversation beside the task's own, within the same budget."""
        reply = await self._converse(prompt, _ERRAND_TURNS, _ERRAND_SECONDS)
        if reply.outcome is not Outcome.ANSWERED:
            raise error_for(reply)

    @property
    def _left(self) -> float | None:
        budget = self._task.settings.budget_usd
        return None if budget is None else max(0.0, budget - self._meter.cost_usd)

    async def _converse(
        self, prompt: str, max_turns: int, timeout: float, tools: TaskTools | None = None
    ) -> Reply:
        """In a fresh conversation."""
        meter, before = self._meter, self._meter.cost_usd
        self.calls = []

        def follow(activity: Activity) -> None:
            match activity:
                case Spent(total_usd):
                    meter.reach(before + total_usd)
                case ToolCall():
                    self.calls.append(activity)
                    self._log.write(f"Called {self._shown(activity)}")
                case Denied():
                    self.calls.append(activity)
                    self._log.write(f"Denied {self._shown(activity)}: {activity.reason}")

        meter.reach(before)
        async with self._recording_memory():
            agent = await anyio.to_thread.run_sync(prepare_agent, self._config, self._task, self.audience)
            await anyio.to_thread.run_sync(agent.save)
            options = replace(
                agent.options,
                own_tools=tools.offered(agent.permissions, tool_for_task(agent, follow)) if tools else [],
                max_turns=max_turns,
                budget_usd=self._left,
                allow_overage=self._config.overage == "allow",
                on_activity=follow,
                may_continue=meter.has_room,
                has_budget=lambda: meter.allowance.has_cap,
            )
            async with start_session(options) as session:
                # Found first, since a file that has changed by the end must not cost the answer.
                sources = sight.sources_of(self._task, agent, await session.servers())
                reply = await self._until_done(session, prompt, timeout)
                if sources:
                    self.unseen_servers = sight.unseen_servers(sources, await session.servers())
        return reply

    async def _until_done(self, session: Session, prompt: str, timeout: float) -> Reply:
        """What is said while a background job runs is no report."""
        deadline = anyio.current_time() + timeout
        reply = await session.turn(prompt, timeout=timeout)
        waits = 0
        while await self._is_unfinished(session, reply):
            if reply.outcome is not Outcome.ANSWERED:
                return replace(reply, was_finished=False)
            self._log.write(f"Waiting for its background work, after: {one_line(reply.text, 300)}")
            waits += 1
            left = deadline - anyio.current_time()
            ended = waits <= _MOST_WAITS and await session.wait_for_jobs(left, seen=True)
            seconds = max(deadline - anyio.current_time(), _LAST_WORD_SECONDS)
            reply = await session.turn(render("leo_task_jobs", ended=ended), timeout=seconds)
            if not ended:
                break
        return reply

    async def _is_unfinished(self, session: Session, reply: Reply) -> bool:
        if reply.outcome is Outcome.ANSWERED or reply.was_finished:
            return await session.has_loose_ends()
        return False

    @asynccontextmanager
    async def _recording_memory(self) -> AsyncIterator[None]:
        author = Author("task", self._task.name, is_private=self.audience.is_private)
        stack = ExitStack()
        try:
            await anyio.to_thread.run_sync(stack.enter_context, recording(self._config, author))
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(stack.close)

    def _shown(self, call: ToolCall | Denied) -> str:
        # Redacted first, since half a token would no longer be recognised.
        fields = redact(self._config, json.dumps(call.input, ensure_ascii=False))
        return f"{call.tool} {one_line(fields, 300)}"
