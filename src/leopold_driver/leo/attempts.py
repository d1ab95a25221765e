"""The conversations of one run, and what they cost together."""

import json
from dataclasses import replace

import anyio

from leopold_driver.leo import runs
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.logs import Log
from leopold_driver.leo.redaction import redact
from leopold_driver.session import Activity, Denied, Outcome, Reply, Spent, ToolCall, error_for, start_session
from leopold_driver.text import one_line

_PASSING_FAULTS = (Outcome.OVERLOADED, Outcome.CRASHED, Outcome.TIMED_OUT)
_LONGEST_PAUSE = 60
_ERRAND_TURNS = 5
_ERRAND_SECONDS = 120.0


class Attempts:
    def __init__(self, config: Config, task: Task, run: int, log: Log) -> None:
        self._config = config
        self._task = task
        self._run = run
        self._log = log
        self._tries = 0
        self.cost_usd = 0.0

    async def answer(self, prompt: str) -> str:
        """Raise the last try's `TurnError` if none was answered."""
        settings = self._task.settings
        while True:
            self._tries += 1
            reply = await self._converse(prompt, settings.max_turns, settings.timeout)
            if reply.outcome is Outcome.ANSWERED:
                return reply.text
            if reply.outcome not in _PASSING_FAULTS or self._tries > self._task.retries or self._left == 0:
                raise error_for(reply)
            pause = min(4 ** (self._tries - 1), _LONGEST_PAUSE)
            self._log.write(f"Try {self._tries} failed, and the next is in {pause} s: {error_for(reply)}")
            await anyio.sleep(pause)

    async def errand(self, prompt: str) -> None:
        """A short conversation beside the task's own, within the same budget."""
        reply = await self._converse(prompt, _ERRAND_TURNS, _ERRAND_SECONDS)
        if reply.outcome is not Outcome.ANSWERED:
            raise error_for(reply)

    @property
    def _left(self) -> float | None:
        budget = self._task.settings.budget_usd
        return None if budget is None else max(0.0, budget - self.cost_usd)

    async def _converse(self, prompt: str, max_turns: int, timeout: float) -> Reply:
        """In a fresh conversation."""
        before = self.cost_usd

        def follow(activity: Activity) -> None:
            match activity:
                case Spent(total_usd):
                    self._spend(before + total_usd)
                case ToolCall():
                    self._log.write(f"Called {self._shown(activity)}")
                case Denied():
                    self._log.write(f"Denied {self._shown(activity)}: {activity.reason}")

        self._spend(before)
        agent = await anyio.to_thread.run_sync(prepare_agent, self._config, self._task)
        await anyio.to_thread.run_sync(agent.save)
        options = replace(agent.options, max_turns=max_turns, budget_usd=self._left, on_activity=follow)
        async with start_session(options) as session:
            reply = await session.turn(prompt, timeout=timeout)
        self._spend(before + reply.cost_usd)
        return reply

    def _spend(self, total: float) -> None:
        """Recorded as it grows, so that a run which is killed still shows what it cost."""
        self.cost_usd = max(self.cost_usd, total)
        runs.note_spend(self._config, self._run, self.cost_usd, self._tries)

    def _shown(self, call: ToolCall | Denied) -> str:
        # Redacted first, since half a token would no longer be recognised.
        fields = redact(self._config, json.dumps(call.input, ensure_ascii=False))
        return f"{call.tool} {one_line(fields, 300)}"
