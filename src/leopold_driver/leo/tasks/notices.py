"""What the owner is told about a run, beside its report. Each notice has a key, and so is sent once."""

from dataclasses import dataclass

from leopold_driver.leo import delivery
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.permissions.audience import audience_for_task
from leopold_driver.leo.tasks import alarms, runs
from leopold_driver.leo.tasks.runs import Ending
from leopold_driver.leo.tasks.work import Finding
from leopold_driver.prompts import render
from leopold_driver.telegram import Address

# An assistant that has stopped working looks just like one with nothing to say.
_FAILURES_ALWAYS_TOLD = 3


@dataclass(frozen=True)
class Notice:
    text: str
    key: str


async def private_address(config: Config, task: Task) -> Address | None:
    """Where its reports go if only the owner reads there; else the owner's own chat."""
    if config.telegram is None or not config.telegram.owners_chat:
        return None
    address = delivery.address_of(config.telegram, task)
    is_shared = address.chat_id != config.telegram.owners_chat
    if is_shared and not (await audience_for_task(config, task)).is_private:
        return Address(config.telegram.owners_chat)
    return address


def notice_for(config: Config, task: Task, run: int, due: float | None, finding: Finding) -> Notice | None:
    """For a run whose outcome has been recorded."""
    if finding.outcome is Ending.FAILED:
        return _of_failure(config, task, run, due, finding)
    blind_before = runs.blind_before(config, task.name, run)
    if finding.outcome is Ending.BLIND:
        first = blind_before[-1].id if blind_before else run
        sources = sorted({spot.source for spot in finding.blind_spots})
        text = render("leo_task_blind", name=task.name, why=finding.detail, repeats=bool(task.schedule))
        return Notice(text, f"blind:{first}:{sources}")
    if blind_before and finding.outcome in (Ending.REPORTED, Ending.SILENT):
        return Notice(f"The task `{task.name}` can see again.", f"sees:{run}")
    return None


def _of_failure(config: Config, task: Task, run: int, due: float | None, finding: Finding) -> Notice | None:
    failures = runs.failures_in_a_row(config, task.name)
    is_wanted = task.notify_on_fail or finding.loses_news or len(failures) >= _FAILURES_ALWAYS_TOLD
    is_last_chance = due is not None and not task.schedule
    was_told = any(failure.notified for failure in failures)
    if not is_last_chance and (was_told or not is_wanted):
        return None
    if task.schedule:
        text = render("leo_failure_notice", name=task.name, why=finding.detail, failures=len(failures))
    else:
        text = alarms.one_off_notice(task, finding.detail)
    return Notice(text, f"failed:{run}")
