"""Tells the owner what keeps Leo from working, since they take silence for good news."""

import time
from collections.abc import Sequence
from contextlib import suppress

from leopold_driver.errors import LeopoldError
from leopold_driver.leo import delivery
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.tasks import runs
from leopold_driver.telegram import Address, Outbox, Queued
from leopold_driver.text import fenced, one_line

_SOURCE = "alarm"
_JUST_TOLD_SECONDS = 600
_DIRECT_SECONDS = 120


def tell_problems(config: Config, heading: str, problems: Sequence[str]) -> None:
    """One message for each, unless the chat has just said the same."""
    if not problems:
        return
    recently = time.time() - _JUST_TOLD_SECONDS
    others = (each for each in Outbox(config.database).since(0) if each.source != _SOURCE)
    told = [one_line(each.text) for each in others if each.time > recently]
    for problem in problems:
        if not any(problem in text for text in told):
            tell(config, f"{heading}\n\n{fenced(problem)}")


def tell_killed(config: Config, task_name: str) -> None:
    """Once, until the task has worked again."""
    task = config.tasks.get(task_name)
    if task and not task.schedule:
        _tell_one_off_lost(config, task)
        return
    text = (
        f"A scheduled run of `{task_name}` was killed or could not start, so it made no report. "
        "You are not told again until it has worked; `leo history` lists its runs."
    )
    tell(config, text, key=f"killed:{runs.last_success(config, task_name)}:{task_name}")


def one_off_notice(task: Task, why: str) -> str:
    """There is no next run, so the notice has to do the reminding."""
    from leopold_driver.prompts import render

    words = task.prompt or task.message or task.command
    return render("leo_one_off_notice", name=task.name, why=why, words=words, file=task.prompt_file)


def _tell_one_off_lost(config: Config, task: Task) -> None:
    text = one_off_notice(task, "Its run was killed or could not start.")
    tell(config, text, key=f"lost:{task.at}:{task.name}")


def reroute_refused(config: Config) -> None:
    """A report that Telegram turned away fails its run, and goes to the owner's own chat."""
    outbox = Outbox(config.database)
    reports = {report.id: report for report in outbox.turned_away()}
    for run in runs.reported_in(config, list(reports)):
        report, cause = reports[run.message or 0], outbox.delivery(run.message or 0).detail
        address = _owners_address(config)
        if address and address.chat_id != report.address.chat_id:
            text = f"From `{run.task}`, for chat {report.address.chat_id}:\n\n{report.text}"
            if not runs.told_before(config, run):
                text = (
                    f"Telegram does not take the reports of `{run.task}`. Until that is mended they come "
                    f"here, and the task runs less and less often.\n\n{fenced(cause)}\n\n{text}"
                )
            delivery.queue(config, address, text, source=run.task, key=f"rerouted:{report.id}")
            runs.note_notified(config, run.id)
        elif not runs.told_before(config, run):
            _tell_group_of_refusal(config, report)
            runs.note_notified(config, run.id)
        why = f"Its report did not reach chat {report.address.chat_id}: {cause}"
        runs.finish(config, run.id, runs.Ending.FAILED, why, report.id)


def _tell_group_of_refusal(config: Config, report: Queued) -> None:
    """Others may read there, so it says nothing of the task or its report."""
    group = config.telegram and config.telegram.group_id
    if group and group != report.address.chat_id:
        text = "Telegram does not take my messages for my owner's own chat. `leo doctor` says why."
        delivery.queue(config, Address(group), text, source=_SOURCE, key=f"rerouted:{report.id}")


def tell(config: Config, text: str, key: str | None = None) -> None:
    address = _owners_address(config)
    if address:
        delivery.queue(config, address, text, source=_SOURCE, key=key)


async def tell_round_outbox(config: Config, text: str) -> bool:
    address = _owners_address(config)
    return address is not None and await send_round_outbox(config, address, text)


async def send_round_outbox(config: Config, address: Address, text: str) -> bool:
    """For when the database cannot be used. Whether Telegram took it."""
    import anyio

    from leopold_driver.leo.direct import send_directly

    with suppress(LeopoldError, OSError), anyio.move_on_after(_DIRECT_SECONDS):
        async with delivery.client_for(config) as client:
            return await send_directly(client, address, redact(config, text))
    return False


def _owners_address(config: Config) -> Address | None:
    if config.telegram and config.telegram.owners_chat:
        return Address(config.telegram.owners_chat)
    return None
