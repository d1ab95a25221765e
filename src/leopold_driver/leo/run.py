"""One run of a task, from its prompt to the owner's phone."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import anyio

from leopold_driver.errors import LeopoldError, explain
from leopold_driver.leo import alarms, delivery, runs
from leopold_driver.leo.agent import channels_of
from leopold_driver.leo.attempts import Attempts
from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.logs import Log, file_name
from leopold_driver.leo.redaction import redact
from leopold_driver.leo.restriction import refuse_if_restricted
from leopold_driver.leo.runs import Ending
from leopold_driver.leo.silence import is_silent, without_stray_word
from leopold_driver.leo.task_prompt import has_nothing_to_do, instructions_of, prompt_for
from leopold_driver.locks import try_lock_file
from leopold_driver.prompts import render

# An assistant that has stopped working looks just like one with nothing to say.
_FAILURES_ALWAYS_TOLD = 3


@dataclass(frozen=True)
class TaskResult:
    ok: bool
    """Whether the task did its work, and its report was not refused."""

    text: str = ""
    """The report; empty if there was nothing to say."""

    cost_usd: float = 0.0
    delivered: bool = False
    """Whether Telegram has taken the whole report."""

    detail: str = ""
    """Why it failed, or why nothing was delivered."""


async def run_task(
    name: str, *, config: str | Path | None = None, workspace: str | Path | None = None
) -> TaskResult:
    """Run a task of leo.yaml now. A bad config or name raises `UsageError`; a failed run is a result."""
    loaded = await anyio.to_thread.run_sync(load_config, config, workspace)
    return await run_configured(loaded, loaded.task(name))


async def run_configured(config: Config, task: Task, *, due: float | None = None) -> TaskResult:
    refuse_if_restricted()
    lock = _lock_task(config, task)
    if lock is None:
        why = f"An earlier run of {task.name} is still going, so this one did not start."
        await anyio.to_thread.run_sync(runs.record_unstarted, config, task.name, Ending.BUSY, due, why)
        return TaskResult(False, detail=why)
    with lock:
        return await _Run(config, task, runs.begin(config, task.name, due), due).carry_out()


def _lock_task(config: Config, task: Task) -> TextIO | None:
    config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    (config.state / "locks").mkdir(exist_ok=True)
    return try_lock_file(config.state / "locks" / f"task-{file_name(task.name)}")


class _Run:
    def __init__(self, config: Config, task: Task, number: int, due: float | None) -> None:
        self._config = config
        self._task = task
        self._number = number
        self._due = due
        self._log = Log(config, task.name)
        self._attempts = Attempts(config, task, number, self._log)

    async def carry_out(self) -> TaskResult:
        result = await self._work()
        if result.detail:
            self._log.write(result.detail)
        self._log.write(f"Run {self._number} ended, and cost ${self._attempts.cost_usd:.4f}.")
        return replace(result, cost_usd=self._attempts.cost_usd)

    async def _work(self) -> TaskResult:
        config, task = self._config, self._task
        try:
            self._log.write(f"Run {self._number} began.")
            instructions = instructions_of(task)
            if has_nothing_to_do(task, instructions):
                self._finish(Ending.EMPTY)
                return TaskResult(True, detail="The prompt has nothing to do in it, so no model was called.")
            prompt = prompt_for(config, task, instructions, self._due)
            text = redact(config, await self._attempts.answer(prompt))
        except Exception as error:
            return await self._fail(redact(config, explain(error)))
        except BaseException:
            self._finish(Ending.INTERRUPTED)
            self._log.write(f"Run {self._number} was interrupted.")
            raise
        if not text.strip() and not task.silent:
            return await self._fail(
                "The agent's reply was blank. A task that may have no news needs `silent: true`."
            )
        if is_silent(text):
            self._finish(Ending.SILENT)
            self._log.write(text)
            return TaskResult(True, detail="There was nothing to report.")
        return await self._report(without_stray_word(text))

    async def _report(self, text: str) -> TaskResult:
        config, task = self._config, self._task
        self._log.write(text)
        if config.telegram is None:
            self._finish(Ending.REPORTED)
            nowhere = f"Nothing was sent: {config.path} gives it no working `telegram`, and no `channels`."
            return TaskResult(True, text, detail="" if task.channels or task.dev_channels else nowhere)
        address = delivery.address_of(config.telegram, task)
        if not address.chat_id:
            failed = await self._fail(f"{config.telegram.problem}. The report is in {self._log.path}.")
            return replace(failed, text=text)
        message = delivery.queue(config, address, text, source=task.name)
        self._finish(Ending.REPORTED, message=message)
        sent = await delivery.deliver(config, message)
        alarms.reroute_refused(config)
        ok = bool(runs.reported_in(config, [message]))
        if not ok:
            await delivery.flush_outbox(config)
        return TaskResult(ok, text, delivered=sent.state == "delivered", detail=delivery.in_words(sent))

    async def _fail(self, why: str) -> TaskResult:
        self._finish(Ending.FAILED, why)
        failures = runs.failures_in_a_row(self._config, self._task.name)
        wanted = self._task.notify_on_fail or len(failures) >= _FAILURES_ALWAYS_TOLD
        if self._is_last_chance or (wanted and not any(failure.notified for failure in failures)):
            try:
                await self._notify(why, len(failures))
            except LeopoldError as error:
                self._log.write(f"The owner could not be told of the failure: {error}")
        return TaskResult(False, detail=why)

    @property
    def _is_last_chance(self) -> bool:
        return self._due is not None and not self._task.schedule

    async def _notify(self, why: str, failures: int) -> None:
        config, task = self._config, self._task
        if task.schedule:
            notice = render("leo_failure_notice", name=task.name, why=why, failures=failures)
        else:
            notice = alarms.one_off_notice(task, why)
        if config.telegram:
            address = delivery.address_for_faults(config.telegram, task)
            delivery.queue(config, address, notice, source=task.name)
            runs.note_notified(config, self._number)
            await delivery.flush_outbox(config)
        elif task.notify_on_fail and (channels := channels_of(config, (*task.channels, *task.dev_channels))):
            await self._attempts.errand(render("leo_failure", channels=channels, notice=notice))
            runs.note_notified(config, self._number)

    def _finish(self, outcome: Ending, detail: str = "", message: int | None = None) -> None:
        runs.finish(self._config, self._number, outcome, detail, message)
