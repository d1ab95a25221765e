"""What a job of OpenClaw's does: it prompts the agent, runs a command, or only reminds."""

import re
import shlex
from typing import Literal

from leopold_driver.leo.migrate.loose import Json, items, section, word
from leopold_driver.leo.migrate.steps import Unfit

Kind = Literal["prompt_file", "command", "message"]

_REMINDER = re.compile(r"\W*reminder\s*[:–—-]", re.IGNORECASE)


def content_of(payload: Json, *, is_once: bool) -> tuple[Kind, str, list[str]]:
    """Its kind of task, its text, and why it must arrive disabled."""
    kind = word(payload, "kind").lower()
    if kind == "script":
        raise Unfit("it is a script for OpenClaw's own runtime")
    if kind == "command" and items(payload, "argv"):
        why = "no rule on tools limits a command, so read it first"
        if names := section(payload, "env"):
            why += f", and it needs {', '.join(names)} in state/env"
        return "command", _command(payload), [why]
    text = word(payload, "message") or word(payload, "text")
    if not text:
        raise Unfit("it has no prompt")
    # OpenClaw gives every event to the model, so one that repeats or is worded otherwise may be an order.
    if kind == "systemevent" and is_once and _REMINDER.match(text):
        return "message", text, []
    return "prompt_file", text, []


def _command(payload: Json) -> str:
    command = shlex.join(map(str, items(payload, "argv")))
    if given := word(payload, "input"):
        command = f"printf '%s\\n' {shlex.quote(given)} | {command}"
    if folder := word(payload, "cwd"):
        command = f"cd {shlex.quote(folder)} && {command}"
    return command
