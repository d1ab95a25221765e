"""A run's work, up to what it found. Nothing is sent from here."""

import time
from dataclasses import dataclass, replace
from functools import partial

import anyio

from leopold_driver.database import DatabaseError
from leopold_driver.errors import LeopoldError, explain
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.permissions.audience import audience_for_task
from leopold_driver.leo.permissions.sendable import Sendable
from leopold_driver.leo.tasks import follow_ups, kept_news, runs, sight
from leopold_driver.leo.tasks.attempts import Attempts
from leopold_driver.leo.tasks.commands import output_of
from leopold_driver.leo.tasks.holds import HeldError, why_held
from leopold_driver.leo.tasks.prompt import has_nothing_to_do, instructions_of, prompt_for
from leopold_driver.leo.tasks.runs import Ending
from leopold_driver.leo.tasks.silence import for_person, is_silent
from leopold_driver.leo.tasks.tools import TaskTools

# Or a one-off that costs more than the budget allows would use it up day after day.
_MOST_STOPS = 3


@dataclass(frozen=True)
class Finding:
    outcome: Ending
    report: str = ""
    detail: str = ""
    blind_spots: tuple[sight.BlindSpot, ...] = ()
    files: tuple[Sendable, ...] = ()
    loses_news: bool = False
    """Whether it failed after its precheck found something, which the next may not find again."""


class Work:
    def __init__(self, config: Config, task: Task, due: float | None, attempts: Attempts) -> None:
        self._config = config
        self._task = task
        self._due = due
        self._attempts = attempts
        self._news = ""
        self._stops = 0

    async def do(self) -> Finding:
        try:
            finding = await self._find()
        except HeldError as error:
            return await anyio.to_thread.run_sync(self._held, str(error))
        except Exception as error:
            finding = self._failure(explain(error))
        if self._news:
            await anyio.to_thread.run_sync(kept_news.forget, self._config, self._task.name)
        return finding

    def _held(self, why: str) -> Finding:
        if self._attempts.calls and self._stops + 1 >= _MOST_STOPS:
            kept_news.forget(self._config, self._task.name)
            return self._failure(f"It was stopped part-way {_MOST_STOPS} times. {why}")
        if self._news:
            try:
                kept_news.keep(self._config, self._task.name, self._news)
            except DatabaseError as error:
                return self._failure(f"{why}\n{explain(error)}")
        return Finding(Ending.HELD, detail=why)

    async def _find(self) -> Finding:
        config, task = self._config, self._task
        if task.calls_model:
            if has_nothing_to_do(task):
                return Finding(Ending.EMPTY)
            # Before the precheck, which may tell its news only once.
            hold = await anyio.to_thread.run_sync(why_held, config, time.time())
            if hold:
                raise HeldError(hold)
        if task.precheck:
            kept = await anyio.to_thread.run_sync(kept_news.read, config, task.name)
            self._news = kept_news.joined(kept, await output_of(config, task, "precheck", task.precheck))
            if not self._news:
                return Finding(Ending.EMPTY, detail=runs.QUIET_PRECHECK)
        if task.message is not None:
            return Finding(Ending.REPORTED, redact(config, task.message))
        if task.command is not None:
            return _plain_finding(await output_of(config, task, "command", task.command))
        return await self._ask()

    async def _ask(self) -> Finding:
        config, task, attempts = self._config, self._task, self._attempts
        attempts.audience = await audience_for_task(config, task)
        self._stops = sum(run.was_stopped for run in runs.for_due(config, task.name, self._due))
        instructions = await anyio.to_thread.run_sync(instructions_of, config, task)
        write = partial(prompt_for, news=self._news, again=self._stops > 0)
        prompt = await anyio.to_thread.run_sync(
            write, config, task, instructions, attempts.audience, self._due
        )
        text = redact(config, await attempts.answer(prompt))
        if not text.strip() and not task.silent:
            return self._failure(
                "The agent's reply was blank. A task that may have no news needs `silent: true`."
            )
        finding = self._with_files(_plain_finding(text), attempts.tools)
        finding = await anyio.to_thread.run_sync(self._set_follow_ups, finding, attempts.tools)
        spots = list(attempts.unseen_servers)
        if not finding.report and task.sources != ():
            spots += sight.unseen_by_denial(attempts.calls)
        if not spots:
            return finding
        why = redact(config, "\n".join([*(spot.why for spot in spots), finding.detail]).strip())
        return replace(finding, outcome=Ending.BLIND, detail=why, blind_spots=tuple(spots))

    def _with_files(self, finding: Finding, tools: TaskTools) -> Finding:
        if not (finding.report and tools.files):
            return finding
        if self._config.telegram:
            return replace(finding, files=tuple(tools.files.values()))
        paths = "\n".join(f"Attached: {path}" for path in tools.files)
        return replace(finding, report=f"{finding.report}\n\n{redact(self._config, paths)}")

    def _set_follow_ups(self, finding: Finding, tools: TaskTools) -> Finding:
        """One that cannot be set must not cost the report, which may have promised it."""
        for planned in tools.planned:
            try:
                follow_ups.write(self._config, self._task, tools.audience, planned)
            except (LeopoldError, OSError) as error:
                warning = f'The follow-up "{planned.title}" may not have been set. `leo history` says why.'
                report = f"{finding.report}\n\n{warning}".lstrip()
                why = redact(self._config, explain(error))
                finding = replace(finding, outcome=Ending.REPORTED, report=report, detail=why)
        return finding

    def _failure(self, why: str) -> Finding:
        return Finding(Ending.FAILED, detail=redact(self._config, why), loses_news=bool(self._news))


def _plain_finding(text: str) -> Finding:
    report = for_person(text)
    if is_silent(text) or not report:
        return Finding(Ending.SILENT)
    return Finding(Ending.REPORTED, report)
