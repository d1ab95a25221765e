"""Tasks, with the cascade applied. A fault in one is kept as its message and stops no other."""

import unicodedata
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from leopold_driver.leo.config import keys
from leopold_driver.leo.config.document import Node
from leopold_driver.leo.config.errors import ConfigError, placed, quoted, suggestion
from leopold_driver.leo.config.times import in_zone
from leopold_driver.leo.config.values import Config, Settings, Task

_AS_GIVEN = (
    *("prompt", "command", "message", "precheck", "context_from"),
    *("enabled", "silent", "retries", "notify_on_fail", "catch_up"),
    *("chat_id", "channels", "dev_channels"),
)


def cascade(inherited: Settings, given: Mapping[str, Any]) -> Settings:
    own = {field.name: given[field.name] for field in fields(Settings) if field.name in given}
    if given.get("bypass_permissions"):
        own.setdefault("permission_mode", "bypassPermissions")
    elif "bypass_permissions" in given and inherited.permission_mode == "bypassPermissions":
        own.setdefault("permission_mode", "default")
    return replace(inherited, **own)


class TaskReader:
    """Reads `tasks:` and `heartbeat:` against a config that has all the rest."""

    def __init__(self, config: Config, defaults: Mapping[str, Any], topics: Mapping[str, int]) -> None:
        self._config = config
        self._path = config.path
        self._defaults = {name: defaults[name] for name in _AS_GIVEN if name in defaults}
        self._topics = topics
        self._notices: list[str] = []
        self._lines: dict[str, int] = {}

    def read(self, root: Node) -> Config:
        listed = [(key, node, False) for key, node in keys.pairs(root.get("tasks"), "tasks", self._path)]
        if not (block := root.get("heartbeat")).empty:
            key = next(key for key, _ in root.entries() if key.text == "heartbeat")
            if any(other.text == "heartbeat" for other, _, _ in listed):
                self._notice('this block is ignored, since there is a task named "heartbeat"', key.line)
            else:
                listed.insert(0, (key, block, True))
        tasks, broken = {}, {}
        for key, node, is_block in listed:
            name = key.text or ""
            try:
                self._claim(name, key.line)
                given = self._heartbeat(node) if is_block else self._listed(name, node, key.line)
                tasks[name] = self._task(name, given, node)
            except ConfigError as error:
                tasks.pop(name, None)
                broken[name] = str(error)
        unknown = self._unknown_context(tasks, {key.text or "": node for key, node, _ in listed})
        notices = (*self._config.notices, *self._notices, *unknown)
        return replace(self._config, tasks=tasks, broken=broken, notices=notices, mistyped=unknown)

    def _unknown_context(self, tasks: Mapping[str, Task], nodes: Mapping[str, Node]) -> tuple[str, ...]:
        """These break no task, or else removing one would stop those that read its reports."""
        faults = []
        for task in tasks.values():
            for name in task.context_from:
                if name in nodes:
                    continue
                hint = suggestion(name, nodes) or "; correct the name or take it out"
                cause = f"context_from in task {quoted(task.name)}: there is no task {quoted(name)}{hint}"
                faults.append(placed(cause, self._path, nodes[task.name].get("context_from").line))
        return tuple(faults)

    def _notice(self, text: str, line: int) -> None:
        self._notices.append(placed(text, self._path, line))

    def _claim(self, name: str, line: int) -> None:
        try:
            keys.task_name(name)
        except ConfigError as error:
            raise ConfigError(str(error), self._path, line) from None
        # On macOS these would share one log and one lock.
        folded = unicodedata.normalize("NFC", name).casefold()
        if folded in self._lines:
            cause = f"the task on line {self._lines[folded]} is already named {quoted(name)}; rename one"
            raise ConfigError(cause, self._path, line)
        self._lines[folded] = line

    def _listed(self, name: str, node: Node, line: int) -> dict[str, Any]:
        what = f"task {quoted(name)}"
        given = keys.read_section(node, keys.TASK, what, self._path)
        for choices in (("schedule", "at"), ("prompt_file", "prompt", "command", "message")):
            found = [key for key in choices if key in given]
            if len(found) > 1:
                cause = f"{what} has both `{found[0]}` and `{found[1]}`; keep one"
                raise ConfigError(cause, self._path, node.get(found[1]).line)
            if not found:
                raise ConfigError(f"{what} needs `{'` or `'.join(choices)}`", self._path, line)
        return given

    def _heartbeat(self, node: Node) -> dict[str, Any]:
        given = keys.read_section(node, keys.HEARTBEAT, "heartbeat", self._path)
        interval = given.get("interval", 1800)
        schedule = heartbeat_schedule(interval, given.get("start_hour", 7), given.get("end_hour", 22))
        if interval % 3600 and (interval % 60 or 3600 % interval):
            cause = f'cron cannot keep this interval, so the heartbeat runs at "{schedule}"'
            self._notice(cause, node.get("interval").line)
        return {"prompt_file": "HEARTBEAT.md", **given, "schedule": schedule, "silent": True}

    def _task(self, name: str, given: Mapping[str, Any], node: Node) -> Task:
        zone = given.get("timezone", self._config.timezone)
        workspace = self._config.workspace / given.get("workspace", "")
        at = given.get("at")
        until = given.get("until")
        topic = self._topic(given.get("topic"), node.get("topic").line)
        if given.get("continue_session"):
            cause = "continue_session is ignored: each run starts afresh, with the agent's memory"
            self._notice(cause, node.get("continue_session").line)
        return Task(
            name=name,
            schedule=given.get("schedule"),
            at=in_zone(at, zone) if at else None,
            until=in_zone(until, zone) if until else None,
            timezone=zone,
            workspace=workspace,
            prompt_file=workspace / given["prompt_file"] if "prompt_file" in given else None,
            settings=cascade(self._config.defaults, given),
            has_own_tools="allowed_tools" in given,
            sources=tuple(given["sources"]) if "sources" in given else None,
            topic=topic,
            topic_id=given.get("topic_id") or self._topics.get(topic or ""),
            **self._defaults | {key: given[key] for key in _AS_GIVEN if key in given},
        )

    def _topic(self, topic: str | None, line: int) -> str | None:
        if topic is None or topic in self._topics:
            return topic
        if len(same := [name for name in self._topics if name.casefold() == topic.casefold()]) == 1:
            return same[0]
        if self._topics:
            hint = suggestion(topic, self._topics) or f"; telegram.topics has {', '.join(self._topics)}"
            raise ConfigError(f"unknown topic {quoted(topic)}{hint}", self._path, line)
        # The Go Leo's set-up wrote `topic: alerts` whether or not there was a forum.
        self._notice(f"topic {quoted(topic)} is ignored, since telegram.topics names none", line)
        return None


def heartbeat_schedule(interval: float, first_hour: int, last_hour: int) -> str:
    """The hours may run over midnight, and the last one is included."""
    last_hour = min(last_hour, 23)
    minutes = range(0, 60, max(1, round(interval / 60)))
    step = max(1, round(interval / 3600))
    if step == 1 and first_hour < last_hour:
        hours = f"{first_hour}-{last_hour}"
    else:
        awake = range(first_hour, first_hour + (last_hour - first_hour) % 24 + 1, step)
        hours = ",".join(map(str, sorted(hour % 24 for hour in awake)))
    return f"{','.join(map(str, minutes))} {hours} * * *"
