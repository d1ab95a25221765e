"""What is asked of a task, and the keys of leo.yaml that it comes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Task
from leopold_driver.leo.config.models import misspelling

NEXT = "next"
_WHEN = ("schedule", "at")
_WHAT = ("prompt", "prompt_file", "message", "command")
_HEARTBEAT_WHEN = ("interval", "start_hour", "end_hour")


@dataclass(frozen=True)
class Request:
    name: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Keys of leo.yaml. An empty value removes its key. `prompt` goes in the prompt file, if there is one."""

    add_to_prompt: str = ""
    skip: str = ""
    """`NEXT`, a date, or a date and time."""

    unskip: bool = False
    cancel: bool = False

    @property
    def has_prompt(self) -> bool:
        return "prompt" in self.fields or bool(self.add_to_prompt)

    def prompt_after(self, old: str) -> str:
        text: str = self.fields.get("prompt", old)
        addition = self.add_to_prompt.strip()
        # A turn that a crash cut short is run again, and must not add its line twice.
        if addition and not f"\n{text.rstrip()}".endswith(f"\n{addition}"):
            text = f"{text.rstrip()}\n{addition}".lstrip("\n")
        if text.strip() == old.strip():
            return old
        return text.replace("\r\n", "\n").rstrip() + "\n" * old.endswith("\n")


def keys_for(request: Request, task: Task, *, is_section: bool) -> dict[str, Any]:
    """None removes a key. `is_section` is for the task that leo.yaml's `heartbeat` section makes."""
    _check(request, task, is_section=is_section)
    keys = {key: None if value in ("", ()) else value for key, value in request.fields.items()}
    if str(keys.get("until")).lower() == "never":
        keys["until"] = None
    if "at" in keys:
        keys.setdefault("until", None)
    if "topic" in keys:
        keys["topic_id"] = None
    if request.has_prompt and (task.prompt_file or "prompt_file" in keys):
        keys.pop("prompt", None)
    elif request.has_prompt:
        keys["prompt"] = request.prompt_after(task.prompt or "")
    for rivals in (_WHEN, _WHAT):
        if keys.keys() & rivals:
            keys = dict.fromkeys(rivals) | keys
    return keys


def _check(request: Request, task: Task, *, is_section: bool) -> None:
    given = request.fields.keys()
    for key in given & {*_WHEN, *_WHAT}:
        if not request.fields[key].strip():
            raise UsageError(f"`{key}` is empty. Give it a value, or leave it out.")
    if hint := misspelling(request.fields.get("model", "")):
        raise UsageError(f'There is no model "{request.fields["model"]}"{hint}')
    if request.fields.get("allowed_tools") == () and not task.has_own_tools:
        raise UsageError(f"{task.name} has the tools of `defaults`, and an empty list would leave it them.")
    if given >= set(_WHEN):
        raise UsageError("Give only one of `at` and `schedule`.")
    if sum((request.has_prompt or "prompt_file" in given, "message" in given, "command" in given)) > 1:
        raise UsageError("Give only one of a prompt, a message and a command.")
    if request.add_to_prompt and not (task.calls_model or given & {"prompt", "prompt_file"}):
        raise UsageError(f"{task.name} has no prompt to add to. Give its whole message, or a whole prompt.")
    if is_section and given & {*_WHEN, "message", "command", "silent"}:
        raise UsageError(
            "The heartbeat section always runs its prompt file, and is silent without news. Its times are"
            " set by `interval`, `start_hour` and `end_hour`."
        )
    if not is_section and given & _HEARTBEAT_WHEN:
        raise UsageError(f"{task.name} has no interval or hours of its own. Give it a `schedule`.")
