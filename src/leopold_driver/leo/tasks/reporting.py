"""From what a run found to its history and the owner's phone, whatever state the database is in."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import anyio

from leopold_driver.database import DatabaseUnavailableError
from leopold_driver.errors import LeopoldError, explain
from leopold_driver.leo import archive, delivery
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.drives.wording import literal
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience, audience_for_task
from leopold_driver.leo.tasks import alarms, holds, notices, runs
from leopold_driver.leo.tasks.meter import Meter
from leopold_driver.leo.tasks.patience import patiently
from leopold_driver.leo.tasks.runs import Ending
from leopold_driver.leo.tasks.work import Finding
from leopold_driver.telegram import Address, Outbox
from leopold_driver.text import fenced

# Before the report goes round the database, and then before its record is given up.
_REPORT_SECONDS = 20.0
_RECORD_SECONDS = 300.0
_DAY = 24 * 3600


@dataclass(frozen=True)
class Sent:
    """What became of the report, if there was one."""

    delivered: bool = False
    failed: bool = False
    detail: str = ""


class Reporting:
    """Each step can be taken again after a fault, and sends nothing twice."""

    def __init__(self, config: Config, task: Task, run: int, due: float | None, meter: Meter) -> None:
        self._config = config
        self._task = task
        self._run = run
        self._due = due
        self._meter = meter
        self._message: int | None = None
        self._went_round = False
        self._faults: list[Exception] = []
        self.untold: notices.Notice | None = None
        """A notice that there is no Telegram for."""

    async def conclude(self, finding: Finding, limit: holds.Limit | None, audience: Audience) -> Sent:
        """`audience` is the one that the agent wrote for, if there was an agent."""
        made = time.time()
        if self._task.calls_model:
            return await self._conclude(finding, limit, partial(self._archive, finding, audience, made))
        # Telegram may be slow to say who is in a group, and a plain reminder must not wait for that.
        sent = await self._conclude(finding, limit, self._open_archive)
        if not finding.report:
            return sent
        try:
            keep = partial(self._archive, finding, await audience_for_task(self._config, self._task), made)
            await patiently(partial(anyio.to_thread.run_sync, keep), _REPORT_SECONDS, [])
        except (LeopoldError, OSError) as error:
            why = f"`leo search` will not find this report. {explain(error)}"
            return replace(sent, detail=f"{sent.detail}\n{why}".lstrip())
        return sent

    async def _conclude(self, finding: Finding, limit: holds.Limit | None, first: Callable[[], None]) -> Sent:
        async def keep() -> Sent:
            await anyio.to_thread.run_sync(first)
            await self._record(finding, limit)
            return await self._send()

        if self._meter.fault:
            self._faults.append(self._meter.fault)
        try:
            return await patiently(keep, _REPORT_SECONDS, self._faults)
        except (LeopoldError, OSError) as error:
            fault = error
        await self._go_round(finding, fault)
        with suppress(LeopoldError, OSError):
            return await patiently(keep, _RECORD_SECONDS, [])
        return Sent(self._went_round, failed=True, detail=f"The run could not be recorded. {explain(fault)}")

    def _open_archive(self) -> None:
        """A new archive is filled from the outbox, so one made after the report would hold it twice."""
        with suppress(LeopoldError, OSError):
            archive.last_report(self._config, self._task.name, OWNER_ALONE)

    def _archive(self, finding: Finding, audience: Audience, made: float) -> None:
        config, task = self._config, self._task
        address = delivery.address_of(config.telegram, task) if config.telegram else Address("")
        topic = address.topic or 0
        said = archive.Said(
            made, address.chat_id, topic, "task", task.name, finding.report, audience.is_private
        )
        archive.keep(config, said, f"report:{self._run}")

    async def _record(self, finding: Finding, limit: holds.Limit | None) -> None:
        config, task = self._config, self._task
        await anyio.to_thread.run_sync(self._write, finding, limit)
        notice = await anyio.to_thread.run_sync(
            notices.notice_for, config, task, self._run, self._due, finding
        )
        if notice is None:
            return
        address = await notices.private_address(config, task)
        if address is None:
            self.untold = notice
            return
        await anyio.to_thread.run_sync(self._tell, address, notice)

    def _write(self, finding: Finding, limit: holds.Limit | None) -> None:
        config = self._config
        if finding.report and config.telegram and not self._went_round:
            address = delivery.address_of(config.telegram, self._task)
            text, key = self._markdown(finding), f"report:{self._run}"
            self._message = delivery.queue(config, address, text, source=self._task.name, key=key)
        if config.telegram:
            self._queue_files(delivery.address_of(config.telegram, self._task), finding)
        self._meter.save()
        if limit:
            holds.note_limit(config, limit)
            alarms.tell(config, holds.limit_in_words(config, limit.until), key=f"limit:{limit.name}")
        runs.finish(config, self._run, finding.outcome, finding.detail, self._message)

    def _queue_files(self, address: Address, finding: Finding) -> None:
        outbox = Outbox(self._config.database)
        for number, file in enumerate(finding.files):
            file.queue(outbox, address, source=self._task.name, key=f"report:{self._run}:file:{number}")

    def _tell(self, address: Address, notice: notices.Notice) -> None:
        delivery.queue(self._config, address, notice.text, source=self._task.name, key=notice.key)
        runs.note_notified(self._config, self._run)

    async def _send(self) -> Sent:
        config = self._config
        sent = Sent(delivered=self._went_round)
        if self._message is not None:
            state = await delivery.deliver(config, self._message)
            await anyio.to_thread.run_sync(alarms.reroute_refused, config)
            was_refused = not runs.reported_in(config, [self._message])
            sent = Sent(state.state == "delivered", was_refused, delivery.in_words(state))
        if self._faults:
            fault = explain(self._faults[0])
            text = f"A run of `{self._task.name}` met a fault, which has passed. Nothing was lost."
            alarms.tell(config, f"{text}\n\n{fenced(fault)}", key=f"passed:{time.time() // _DAY}:{fault}")
        await delivery.flush_outbox(config)
        return sent

    async def _go_round(self, finding: Finding, error: Exception) -> None:
        """Straight to Telegram. A report that got into the outbox is left to that, unless it is corrupt."""
        config, task = self._config, self._task
        is_kept = self._message is not None and isinstance(error, DatabaseUnavailableError | OSError)
        if finding.report and config.telegram and not is_kept:
            address = delivery.address_of(config.telegram, task)
            self._went_round = await alarms.send_round_outbox(config, address, self._markdown(finding))
        text = f"A run of `{task.name}`, which cost ${self._meter.cost_usd:.4f}, is not recorded yet."
        fault = explain(error)
        if finding.outcome in (Ending.FAILED, Ending.BLIND):
            fault = f"{fault}\n\n{finding.detail}"
        was_told = await alarms.tell_round_outbox(config, f"{text}\n\n{fenced(fault)}")
        self._faults = [] if was_told else [error]

    def _markdown(self, finding: Finding) -> str:
        return finding.report if self._task.calls_model else literal(finding.report)
