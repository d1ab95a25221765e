"""What lies ahead for a task, in words."""

from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.schedule import claims
from leopold_driver.leo.schedule.due import coming_runs, has_ended, local_time
from leopold_driver.leo.tasks import runs
from leopold_driver.text import listed


def outlook(config: Config, task: Task, now: float) -> str:
    """What the ticks to come will do with the task, in words."""
    if has_ended(task, now):
        return "ended"
    if not task.enabled:
        return "disabled"
    skipped = claims.skips_ahead(config, task, now)
    words = _next_in_words(config, task, next(coming_runs(task, now, skipped), None))
    if not skipped:
        return words
    return f"{words}; skipping {listed([local_time(due, task.timezone) for due in skipped], 5)}"


def _next_in_words(config: Config, task: Task, due: float | None) -> str:
    if due is not None:
        held = task.schedule and runs.backing_off(config, task.name, due)
        note = ", but it will be skipped: backing off after repeated failures" if held else ""
        return f"next run {local_time(due, task.timezone)}{note}"
    if task.at is None:
        return "never due" if task.until is None else "no further runs"
    if runs.held_for(config, task.name, task.at):
        return "due, and waiting for the budget or the subscription's limit"
    with claims.TABLES.transaction(config.database) as db:
        return "no further runs" if claims.claimed(db, task.name, task.at) else "due now"
