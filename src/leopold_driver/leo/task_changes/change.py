"""From a request to all that it would change. Nothing here writes, or reads the clock."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from itertools import islice, takewhile
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Config, Task, edit, times
from leopold_driver.leo.config.document import parse
from leopold_driver.leo.config.load import interpret
from leopold_driver.leo.schedule.due import coming_runs, is_due_at, local_time, next_run, runs_a_day
from leopold_driver.leo.task_changes.request import NEXT, Request, keys_for


@dataclass(frozen=True)
class State:
    """One task, before or after the change."""

    config: Config = field(compare=False)
    source: str = field(compare=False, repr=False)
    """All of leo.yaml."""

    task: Task | None
    """None if it is broken, or gone."""

    skips: tuple[float, ...] = ()
    file_text: str = ""
    """What its prompt file holds, if the request bears on that."""


@dataclass(frozen=True)
class Change:
    name: str
    before: State
    after: State
    cancels: bool = False
    overwritten: str | None = None
    """If the prompt file is to be written, what it holds now."""

    repeat: float | None = None
    """The due time that is skipped because the task has had that day's run."""

    @property
    def is_empty(self) -> bool:
        return self.before == self.after and not self.cancels


def work_out(
    before: State, request: Request, now: float, *, last_due: float | None, read: Callable[[Path], str]
) -> Change:
    """`last_due` is the latest due time that was dealt with, and `read` gives a prompt file's text."""
    name = request.name
    if request.cancel:
        return Change(name, before, _edited(before, request, None), cancels=True)
    old = before.config.task(name)
    is_section = parse(before.source, before.config.path).get("tasks").get(name).empty
    after = _edited(before, request, keys_for(request, old, is_section=is_section))
    new = after.config.task(name)
    _check_times(old, new, now)
    skips = {due for due in before.skips if is_due_at(new, due) and not request.unskip}
    if request.skip:
        skips.add(_due_meant(new, request.skip, now))
    repeat = None if request.unskip else _repeat(old, new, last_due, now)
    if repeat:
        skips.add(repeat)
    change = Change(name, before, replace(after, skips=tuple(sorted(skips))), repeat=repeat)
    if request.has_prompt or old.prompt_file != new.prompt_file:
        return _with_prompt_files(change, request, old.prompt_file, new.prompt_file, read)
    return change


def _edited(before: State, request: Request, keys: dict[str, object] | None) -> State:
    path, name = before.config.path, request.name
    source = edit.with_task_changed(before.source, path, name, keys)
    config = interpret(parse(source, path), path, before.config.workspace)
    # As when a task named "heartbeat" goes, and the section of that name takes its place.
    for other in config.tasks.values():
        if (request.cancel or other.name != name) and other != before.config.tasks.get(other.name):
            raise UsageError(f"That would bring another {other.name} into force. Edit leo.yaml by hand.")
    return State(config, source, config.tasks.get(name))


def _with_prompt_files(
    change: Change, request: Request, old: Path | None, new: Path | None, read: Callable[[Path], str]
) -> Change:
    before = replace(change.before, file_text=read(old) if old else "")
    if new is None:
        return replace(change, before=before)
    present = read(new)
    if new != old and present and "prompt" in request.fields:
        raise UsageError(f"{new} already exists. Leave out the prompt to use it, or name another file.")
    text = request.prompt_after(present) if request.has_prompt else present
    if new != old and not text:
        raise UsageError(f"{new} is missing or empty. Write it first, or give a prompt to be saved there.")
    if text == present:
        return replace(change, before=before, after=replace(change.after, file_text=text))
    after = replace(change.after, file_text=f"{text.rstrip()}\n")
    return replace(change, before=before, after=after, overwritten=present)


def _check_times(old: Task, new: Task, now: float) -> None:
    clock = f"it is now {local_time(now, new.timezone)} in {new.timezone}"
    is_set_off = new.at != old.at or (new.enabled and not old.enabled) or new.until != old.until
    if new.at is not None and new.at <= now and is_set_off:
        raise UsageError(f"Its time has passed: {clock}. Give it an `at` that is still to come.")
    if new.until is None or new.until == old.until:
        return
    if old.enabled and not new.enabled:
        raise UsageError(
            "`until` ends a task for good, and does not end a pause. Pause it and resume it later, or skip"
            " the runs that are not wanted."
        )
    if new.at is not None:
        raise UsageError("It runs only once, so it needs no `until`. Move it or cancel it instead.")
    if new.until <= now:
        raise UsageError(f"That `until` has passed: {clock}. To stop it now, pause it or cancel it.")


def _due_meant(task: Task, text: str, now: float) -> float:
    if task.schedule is None:
        raise UsageError("It runs only once, so there is no run to skip to. Move it or cancel it instead.")
    upcoming = next_run(task, now)
    if upcoming is None or not task.enabled:
        raise UsageError("It is paused or has ended, so there is no run to skip.")
    if text.strip().lower() == NEXT:
        return upcoming
    start, end = _span(text.strip(), task.timezone)
    within = takewhile(lambda due: due <= end, coming_runs(task, max(now, start - 1)))
    found = list(islice(within, 2))
    if not found:
        following = local_time(upcoming, task.timezone)
        raise UsageError(f"It has no run to come at {text}. Its next is on {following} ({task.timezone}).")
    if len(found) > 1:
        raise UsageError(
            f"It runs more than once at {text}, and a skip is one run. Give a time, or pause it."
        )
    return found[0]


def _span(text: str, zone: str) -> tuple[float, float]:
    """The first and the last second of a day, or of a minute."""
    end = times.parse_end(text)
    if ":" in text:
        return times.in_zone(end, zone), times.in_zone(end, zone) + 59
    return times.in_zone(datetime.combine(end.date(), time()), zone), times.in_zone(end, zone)


def _repeat(old: Task, new: Task, last_due: float | None, now: float) -> float | None:
    """A task that runs once a day, and is moved to later in a day when it has run, would run twice."""
    is_moved = (old.schedule, old.timezone) != (new.schedule, new.timezone)
    if last_due is None or not is_moved or not runs_a_day(old) == runs_a_day(new) == 1:
        return None
    due = next_run(new, now)
    if due is None or times.day_of(due, new.timezone) != times.day_of(last_due, new.timezone):
        return None
    return due
