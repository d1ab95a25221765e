"""Tells the owner what keeps Leo from working, since they take silence for good news."""

import time
from collections.abc import Sequence

from leopold_driver.leo import delivery, runs
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.telegram import Address, Outbox, Queued
from leopold_driver.text import fenced, one_line

_SOURCE = "alarm"
_JUST_TOLD_SECONDS = 600


def tell_problems(config: Config, heading: str, problems: Sequence[str]) -> None:
    """One message for each, unless the chat has just said the same."""
    if not problems:
        return
    recently = time.time() - _JUST_TOLD_SECONDS
    others = (each for each in Outbox(config.database).since(0) if each.source != _SOURCE)
    told = [one_line(each.text) for each in others if each.time > recently]
    for problem in problems:
        if not any(problem in text for text in told):
            _tell(config, f"{heading}\n\n{fenced(problem)}")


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
    _tell(config, text, key=f"killed:{runs.last_success(config, task_name)}:{task_name}")


def one_off_notice(task: Task, why: str) -> str:
    """There is no next run, so the notice has to do the reminding."""
    from leopold_driver.prompts import render

    return render("leo_one_off_notice", name=task.name, why=why, words=task.prompt, file=task.prompt_file)


def _tell_one_off_lost(config: Config, task: Task) -> None:
    if config.telegram and config.telegram.home_chat:
        address = delivery.address_for_faults(config.telegram, task)
        text = one_off_notice(task, "Its run was killed or could not start.")
        delivery.queue(config, address, text, source=_SOURCE, key=f"lost:{task.at}:{task.name}")


def reroute_refused(config: Config) -> None:
    """A report that Telegram turned away fails its run, and goes to another of the owner's chats."""
    outbox = Outbox(config.database)
    reports = {report.id: report for report in outbox.turned_away()}
    for run in runs.reported_in(config, list(reports)):
        report, cause = reports[run.message or 0], outbox.delivery(run.message or 0).detail
        if address := _other_chat(config, report):
            text = f"From `{run.task}`, for chat {report.address.chat_id}:\n\n{report.text}"
            if not runs.told_before(config, run):
                text = (
                    f"Telegram does not take the reports of `{run.task}`. Until that is mended they come "
                    f"here, and the task runs less and less often.\n\n{fenced(cause)}\n\n{text}"
                )
            delivery.queue(config, address, text, source=run.task, key=f"rerouted:{report.id}")
            runs.note_notified(config, run.id)
        why = f"Its report did not reach chat {report.address.chat_id}: {cause}"
        runs.finish(config, run.id, runs.Ending.FAILED, why, report.id)


def _other_chat(config: Config, report: Queued) -> Address | None:
    chats = (config.telegram.home_chat, config.telegram.chat_id) if config.telegram else ()
    return next((Address(chat) for chat in chats if chat and chat != report.address.chat_id), None)


def _tell(config: Config, text: str, key: str | None = None) -> None:
    if config.telegram and config.telegram.home_chat:
        delivery.queue(config, Address(config.telegram.home_chat), text, source=_SOURCE, key=key)
