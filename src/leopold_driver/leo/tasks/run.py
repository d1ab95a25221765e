"""One run of a task, from its prompt to the owner's phone."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import anyio

from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.leo.agent import channels_of
from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.permissions.restriction import refuse_if_restricted
from leopold_driver.leo.tasks import runs
from leopold_driver.leo.tasks.attempts import Attempts
from leopold_driver.leo.tasks.logs import Log, file_name
from leopold_driver.leo.tasks.meter import Meter
from leopold_driver.leo.tasks.patience import patiently
from leopold_driver.leo.tasks.reporting import Reporting
from leopold_driver.leo.tasks.runs import Ending
from leopold_driver.leo.tasks.work import Finding, Work
from leopold_driver.locks import try_lock_file
from leopold_driver.prompts import render

_START_SECONDS = 20.0
_NO_REPORT = {
    Ending.EMPTY: "The prompt has nothing to do in it, so no model was called.",
    Ending.SILENT: "There was nothing to report.",
}


@dataclass(frozen=True)
class TaskResult:
    ok: bool
    """Whether the task did its work and could see its sources, and its report was not refused."""

    text: str = ""
    """The report; empty if there was nothing to say."""

    cost_usd: float = 0.0
    delivered: bool = False
    """Whether Telegram has taken the whole report."""

    detail: str = ""
    """Why it failed, or why nothing was delivered."""

    outcome: str = ""
    """As `leo history` names it."""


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
        return TaskResult(False, detail=why, outcome=Ending.BUSY)

    async def begin() -> int:
        return await anyio.to_thread.run_sync(runs.begin, config, task.name, due)

    with lock:
        number = await patiently(begin, _START_SECONDS, [])
        return await _Run(config, task, number, due).carry_out()


def _lock_task(config: Config, task: Task) -> TextIO | None:
    home = config.state.parent
    if not home.is_dir():
        raise UsageError(f"{home}: the workspace does not exist. Make it, or correct `-w` or {config.path}.")
    config.state.mkdir(mode=0o700, exist_ok=True)
    (config.state / "locks").mkdir(exist_ok=True)
    return try_lock_file(config.state / "locks" / f"task-{file_name(task.name)}")


class _Run:
    def __init__(self, config: Config, task: Task, number: int, due: float | None) -> None:
        self._config = config
        self._task = task
        self._number = number
        self._log = Log(config, task.name)
        self._meter = Meter(config, task.name, number)
        self._attempts = Attempts(config, task, self._meter, self._log)
        self._work = Work(config, task, due, self._attempts)
        self._reporting = Reporting(config, task, number, due, self._meter)

    async def carry_out(self) -> TaskResult:
        self._log.write(f"Run {self._number} began.")
        finding = await self._find()
        result = await self._report(finding)
        if finding.outcome is Ending.FAILED:
            await self._tell_channels()
        if result.detail:
            self._log.write(result.detail)
        self._log.write(f"Run {self._number} ended, and cost ${self._meter.cost_usd:.4f}.")
        return replace(result, cost_usd=self._meter.cost_usd)

    async def _find(self) -> Finding:
        try:
            return await self._work.do()
        except BaseException:
            with suppress(LeopoldError):
                self._meter.save()
                runs.finish(self._config, self._number, Ending.INTERRUPTED)
            self._log.write(f"Run {self._number} was interrupted.")
            raise

    async def _report(self, finding: Finding) -> TaskResult:
        report = finding.report
        if report:
            self._log.write(report)
            finding = self._if_it_has_a_chat(finding)
        sent = await self._reporting.conclude(finding, self._attempts.limit, self._attempts.audience)
        worked = finding.outcome in (Ending.REPORTED, Ending.SILENT, Ending.EMPTY)
        details = [finding.detail or _NO_REPORT.get(finding.outcome), sent.detail]
        if report and self._config.telegram is None and not self._channels:
            details.append(
                f"Nothing was sent, as {self._config.path} has no working `telegram`. `leo search` has it."
            )
        return TaskResult(
            ok=worked and not sent.failed,
            text=report,
            delivered=sent.delivered,
            detail="\n".join(filter(None, details)),
            outcome=Ending.FAILED if sent.failed else finding.outcome,
        )

    def _if_it_has_a_chat(self, finding: Finding) -> Finding:
        telegram = self._config.telegram
        if telegram and not (self._task.chat_id or telegram.home_chat):
            return Finding(Ending.FAILED, detail=f"{telegram.problem}. The report is in {self._log.path}.")
        return finding

    @property
    def _channels(self) -> list[str]:
        """Only an agent can write to them."""
        if not self._task.calls_model:
            return []
        return channels_of(self._config, (*self._task.channels, *self._task.dev_channels))

    async def _tell_channels(self) -> None:
        notice = self._reporting.untold
        if not (notice and self._task.notify_on_fail and self._channels):
            return
        try:
            await self._attempts.errand(render("leo_failure", channels=self._channels, notice=notice.text))
            runs.note_notified(self._config, self._number)
        except LeopoldError as error:
            self._log.write(f"The owner could not be told of the failure: {error}")
