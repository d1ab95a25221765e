"""`leo task add`: asking for what the flags leave open, and making the prompt file."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leopold_driver.files import naming
from leopold_driver.leo.config import keys
from leopold_driver.leo.config.document import Node
from leopold_driver.leo.config.edit import add_task
from leopold_driver.leo.config.errors import ConfigError, quoted
from leopold_driver.leo.config.times import in_zone, parse_moment, parse_schedule, parse_zone
from leopold_driver.leo.config.values import Config
from leopold_driver.person import Person, PersonLeft
from leopold_driver.text import fenced

_WITH_MODEL = {"prompt", "prompt_file"}
_WITHOUT_MODEL = {"message", "command"}


@dataclass(frozen=True)
class NewTask:
    name: str | None
    # Keys of leo.yaml. With both `prompt` and `prompt_file`, the first is the text of the second.
    fields: Mapping[str, Any]

    @property
    def missing(self) -> list[str]:
        """The flags without which there is no task."""
        present = {
            "NAME": self.name,
            "--schedule": self.fields.keys() & {"schedule", "at"},
            "--prompt or --prompt-file": self.fields.keys() & (_WITH_MODEL | _WITHOUT_MODEL),
        }
        return [flag for flag, given in present.items() if not given]


async def complete(new: NewTask, config: Config, person: Person) -> NewTask:
    name, fields = new.name, dict(new.fields)
    try:
        name = _free(name, config) if name else None
        name = name or await _ask(person, "What is the task's name?", lambda text: _free(text, config))
        if not fields.keys() & {"schedule", "at"}:
            zone = parse_zone(fields.get("timezone", config.timezone))
            question = f"When does it run? Give a schedule (30 7 * * MON-FRI) or a date and time, in {zone}."
            fields |= await _ask(person, question, lambda text: _when(text, zone))
        if not fields.keys() & (_WITH_MODEL | _WITHOUT_MODEL):
            question = "Which file in the workspace holds its prompt?"
            fields["prompt_file"] = await person.ask(question, default=f"tasks/{name}.md")
            if not _prompt_file(config, fields).exists():
                fields["prompt"] = await person.ask("That file is new. What should the agent do?")
    except PersonLeft:
        wanted = ", ".join(NewTask(name, fields).missing) or "--prompt"
        raise ConfigError(f"the input ended, so no task was added; give {wanted}") from None
    with suppress(PersonLeft):
        await _refine(fields, config, person)
    return NewTask(name, fields)


async def _refine(fields: dict[str, Any], config: Config, person: Person) -> None:
    calls_model = not fields.keys() & _WITHOUT_MODEL
    if calls_model and "model" not in fields:
        model = await _ask(person, "Which model?", _model, default=config.defaults.model)
        if model != config.defaults.model:
            fields["model"] = model
    topics = config.telegram.topics if config.telegram else {}
    while topics and "topic" not in fields:
        question = "Which topic do its reports go to? Leave it empty for none."
        topic = await person.choose(question, [(name, "") for name in topics], closed=True)
        if not topic or topic in topics:
            fields["topic"] = topic or None
    if calls_model and "silent" not in fields:
        fields["silent"] = await person.confirm("Should it stay silent when there is nothing to report?")


def create(new: NewTask, config: Config) -> Path | None:
    """Add the task. Gives its prompt file, if that had to be made."""
    fields = {**new.fields, "enabled": new.fields.get("enabled", True)}
    name = _free(new.name or "", config)
    if "at" in fields:
        _check_ahead(fields["at"], parse_zone(fields.get("timezone", config.timezone)))
    file = _prompt_file(config, fields) if "prompt_file" in fields else None
    text = fields.pop("prompt", "") if file else ""
    if file is None or (file.is_file() and not text):
        add_task(config.path, name, fields)
        return None
    if file.exists():
        cause = (
            "is a folder, not a prompt" if file.is_dir() else "already exists; leave out --prompt to use it"
        )
        raise ConfigError(f"{file} {cause}")
    # The file comes first: a tick may start the task as soon as leo.yaml has it.
    file.parent.mkdir(parents=True, exist_ok=True)
    with naming(file), file.open("x", encoding="utf-8", errors="replace") as stream:
        stream.write(text and f"{text.rstrip()}\n")
    try:
        add_task(config.path, name, fields)
    except BaseException:
        file.unlink()
        raise
    return file


async def _ask(person: Person, question: str, check: Callable[[str], Any], default: str = "") -> Any:
    while True:
        try:
            return check(await person.ask(question, default=default))
        except ConfigError as error:
            # What the person typed is quoted in it, and `*` is Markdown.
            person.tell(fenced(str(error)))


def _free(name: str, config: Config) -> str:
    if name.casefold() in (other.casefold() for other in (*config.tasks, *config.broken)):
        raise ConfigError(f"there is already a task {quoted(name)}; choose another name")
    return keys.task_name(name)


def _when(text: str, zone: str) -> dict[str, str]:
    text = text.strip("\"'")
    if re.match("[0-9]{4}-", text):
        _check_ahead(text, zone)
        return {"at": text}
    return {"schedule": parse_schedule(text)}


def _check_ahead(text: str, zone: str) -> None:
    if in_zone(parse_moment(text), zone) <= time.time():
        raise ConfigError(f"{quoted(text)} has already passed in {zone}; give a time that is still to come")


def _model(text: str) -> str:
    return str(keys.TASK["model"](Node(text=text)))


def _prompt_file(config: Config, fields: Mapping[str, Any]) -> Path:
    return config.workspace / Path(keys.TASK["prompt_file"](Node(text=fields["prompt_file"])))
