"""A change as plain text, for a button or a terminal.

It compares the task as it loads before and after, so what comes from `defaults` or an anchor shows too.
Each line of a prompt or a command has a sign in front, so that none can pass for a line of Leo's.
"""

import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from difflib import SequenceMatcher
from itertools import islice, takewhile
from typing import Any

from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import is_owner
from leopold_driver.leo.permissions.places import Reach
from leopold_driver.leo.schedule.due import coming_runs, has_ended, in_words, local_time, runs_a_day
from leopold_driver.leo.task_changes.change import Change, State
from leopold_driver.text import counted, duration, one_line, revealed

_MONTH = 30 * 86400
_TEXTS = ("prompt", "message", "command", "precheck")
_TOLD_APART = ("schedule", "at", "until", "timezone", "enabled", "has_own_tools", *_TEXTS)
_HARMLESS = {"silent", "notify_on_fail", "topic", "topic_id"}


def describe(change: Change, now: float) -> str:
    old, new = change.before.task, change.after.task
    if old is None or new is None:
        paragraphs = [list(_removal(change))]
    else:
        paragraphs = [
            [f"Change {change.name}", *_timing(change, old, new, now), *_settings(old, new)],
            list(_texts(change, old, new)),
            list(_sharers(change, new)),
            list(rights(change.after.config, new)) if _may_do_more(change, old, new, now) else [],
            list(_next_runs(change.after, new, now)),
        ]
    text = "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
    return revealed(redact(change.before.config, text))


def rights(config: Config, task: Task) -> Iterator[str]:
    """What it may do with nobody there, and who reads the result."""
    for command in filter(None, (task.precheck, task.command)):
        yield f"{task.name} runs this command, unchecked:"
        yield from _signed(">", command)
    if task.calls_model:
        yield from _tools(config, task)
    chat = task.chat_id or (config.telegram and config.telegram.home_chat)
    if chat and not is_owner(config, chat):
        yield f"It reports to chat {chat}, and whoever is there can read it."
    if task.channels or task.dev_channels:
        yield f"It can write to {', '.join((*task.channels, *task.dev_channels))}."


def _tools(config: Config, task: Task) -> Iterator[str]:
    settings = Reach.of(config, task).settings
    opening = f"{task.name} runs on {settings.model}. Without asking, it may"
    usual = f"use {task.workspace}, its memory, its MCP servers and the web"
    if settings.permission_mode == "bypassPermissions":
        yield f"{opening} do ANYTHING that you can on this machine: it bypasses permissions."
    elif settings.allowed_tools:
        yield f"{opening} {usual}, and also:"
        yield from _signed(">", "\n".join(settings.allowed_tools))
    else:
        yield f"{opening} {usual}."


def _removal(change: Change) -> Iterator[str]:
    yield f"Cancel {change.name} for good"
    task = change.before.task
    if task is None:
        yield "It cannot run as it is."
        return
    yield f"When: {in_words(task)}"
    if task.prompt_file:
        yield f"Its prompt stays in {task.prompt_file}."
    else:
        text = redact(change.before.config, task.prompt or task.message or task.command or "")
        yield f"> {one_line(text, 300)}"
    for other in change.after.config.tasks.values():
        if task.name in other.context_from:
            yield f"{other.name} will have to do without its reports. Take it out of that `context_from`."


def _timing(change: Change, old: Task, new: Task, now: float) -> Iterator[str]:
    if old.enabled != new.enabled:
        yield "Resume it." if new.enabled else "Pause it."
    if in_words(old) == in_words(new):
        yield f"When: {in_words(new)}"
    else:
        yield f"Was: {in_words(old)}"
        yield f"Now: {in_words(new)}"
    if has_ended(old, now) and not has_ended(new, now):
        yield "It had ended, and starts again."
    if _pace(old, now) != _pace(new, now):
        yield f"How often: {_pace(new, now)} (was {_pace(old, now)})"
    for due in change.after.skips:
        if due == change.repeat:
            yield f"Skip {local_time(due, new.timezone)}: it was due once today already."
        elif due not in change.before.skips:
            yield f"Skip {local_time(due, new.timezone)}."
    for due in change.before.skips:
        if due not in change.after.skips:
            yield f"Drop the skip of {local_time(due, old.timezone)}."


def _pace(task: Task, now: float) -> str:
    noun = "paid run" if task.calls_model else "run"
    if task.schedule is None:
        return f"one {noun}"
    daily = f"{counted(runs_a_day(task), noun)} a day"
    days = _days_a_month(task, now)
    return daily if days >= 30 else f"{daily}, on {days} of the next 30 days"


def _days_a_month(task: Task, now: float) -> int:
    if task.schedule is None:
        return 0
    daily = replace(
        task, schedule=" ".join(["0", "0", *task.schedule.split()[-3:]]), timezone="UTC", until=None
    )
    return len(list(takewhile(lambda due: due <= now + _MONTH, coming_runs(daily, now))))


def _values(task: Task) -> dict[str, Any]:
    """Every field, so that one which is added later cannot change unseen."""
    values = asdict(task)
    values |= values.pop("settings")
    values["timeout"] = duration(values["timeout"])
    return {key: value for key, value in values.items() if key not in _TOLD_APART}


def _changed_keys(old: Task, new: Task) -> list[str]:
    was = _values(old)
    return [key for key, value in _values(new).items() if value != was[key]]


def _settings(old: Task, new: Task) -> Iterator[str]:
    was, now = _values(old), _values(new)
    for key in _changed_keys(old, new):
        yield f"{key}: {_value(now[key])} (was {_value(was[key])})"
    if new.has_own_tools and not old.has_own_tools:
        yield "Its allowed_tools become its own, and so hold even where others can read."
    if old.has_own_tools and not new.has_own_tools:
        yield "It takes the allowed_tools of defaults."
    if new.calls_model and not old.calls_model:
        yield "It called no model. Now each run is a paid model call, with tools."


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        value = ", ".join(value)
    return one_line(str(value or "none"))


def _text(state: State, task: Task, key: str) -> str:
    if key == "prompt" and task.prompt_file:
        return state.file_text
    return getattr(task, key) or ""


def _texts(change: Change, old: Task, new: Task) -> Iterator[str]:
    for key in _TEXTS:
        was, now = _text(change.before, old, key), _text(change.after, new, key)
        if was == now:
            continue
        if key == "prompt" and new.prompt_file:
            yield f"Its prompt, in {os.path.realpath(new.prompt_file)}:"
        else:
            yield f"Its {key}:"
        yield from _difference(was, now)


def _difference(was: str, now: str) -> Iterator[str]:
    old, new = _lines(was), _lines(now)
    reached = 0
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(2):
        if group[0][1] > reached:
            yield "..."
        for kind, old_start, reached, new_start, new_end in group:
            sign = " " if kind == "equal" else "-"
            yield from (f"{sign} {line}" for line in old[old_start:reached])
            if kind != "equal":
                yield from (f"+ {line}" for line in new[new_start:new_end])
    if reached < len(old):
        yield "..."


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _signed(sign: str, text: str) -> list[str]:
    return [f"{sign} {line}" for line in _lines(text)]


def _sharers(change: Change, new: Task) -> Iterator[str]:
    if change.overwritten is None or new.prompt_file is None:
        return
    config, file = change.after.config, os.path.realpath(new.prompt_file)
    for other in config.tasks.values():
        if other.name != new.name and other.prompt_file and os.path.realpath(other.prompt_file) == file:
            yield f"{other.name} has the same prompt file, so it changes too."
            yield from rights(config, other)


def _may_do_more(change: Change, old: Task, new: Task, now: float) -> bool:
    return any(
        (
            new.enabled and not old.enabled,
            (new.until or float("inf")) > (old.until or float("inf")),
            new.at != old.at and old.at is not None and old.at <= now,
            runs_a_day(new) > runs_a_day(old),
            _days_a_month(new, now) > _days_a_month(old, now),
            new.has_own_tools != old.has_own_tools,
            set(_changed_keys(old, new)) - _HARMLESS,
            any(_texts(change, old, new)),
        )
    )


def _next_runs(after: State, task: Task, now: float) -> Iterator[str]:
    coming = list(islice(coming_runs(task, now, after.skips), 3))
    if not task.enabled:
        yield "It does not run until it is resumed."
    elif not coming:
        yield "It has no further runs."
    else:
        yield "Next runs:" if len(coming) > 1 else "Its only run to come:"
        yield from (f"  {local_time(due, task.timezone)}" for due in coming)
