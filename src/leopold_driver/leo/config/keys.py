"""Every key of leo.yaml, and how its value is read. A reader raises a `ConfigError` with no place."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from leopold_driver.leo.config.document import Node
from leopold_driver.leo.config.errors import ConfigError, quoted, suggestion
from leopold_driver.leo.config.times import (
    parse_duration,
    parse_end,
    parse_moment,
    parse_schedule,
    parse_zone,
)
from leopold_driver.leo.config.tool_rules import tool_rule
from leopold_driver.leo.config.values import Budget, Voice

Reader = Callable[[Node], Any]

VERSION = 1
MAX_NAME_BYTES = 200
PERMISSION_MODES = ("default", "acceptEdits", "auto", "bypassPermissions", "dontAsk", "plan")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def prose(node: Node) -> str:
    if node.text is None:
        raise ConfigError("expected one value, not a list or a mapping; if it is text, put it in quotes")
    if "\0" in node.text:
        raise ConfigError("remove the NUL character")
    return node.text


def _scalar(parse: Callable[[str], Any]) -> Reader:
    return lambda node: parse(prose(node).strip())


def _matching(pattern: str, wanted: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ConfigError(f"{quoted(text)} is not {wanted}")
        return text

    return parse


def _choice(*words: str) -> Reader:
    parse = _matching(f"(?ai){'|'.join(words)}", f"{', '.join(words[:-1])} or {words[-1]}")
    return _scalar(lambda text: parse(text).casefold())


def _flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ConfigError(f"{quoted(text)} is neither true nor false")
    return _FLAGS[text.lower()]


def _whole(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch("[0-9]{1,12}", text) or int(text) > most:
            raise ConfigError(f"{quoted(text)} is not a whole number from 0 to {most}")
        return int(text)

    return parse


def _or_inherit(parse: Callable[[str], Any]) -> Reader:
    """As in the Go Leo, 0 stands for a value that was not given."""
    return _scalar(lambda text: parse(text) or None)


def _dollars(text: str) -> float:
    amount = text.removeprefix("$")
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,20}(e-[0-9]{1,2})?", amount) or not float(amount):
        raise ConfigError(f"{quoted(text)} is not an amount above 0, such as 0.50")
    return float(amount)


def _cap(text: str) -> float:
    if text.lower() in ("none", "off"):
        return math.inf
    return _dollars(text)


def _sources(node: Node) -> list[str]:
    """A list, since an empty tuple would count as not given."""
    return [name for name in _list(str)(node) if name.lower() != "none"]


def _catch_up(text: str) -> float | None:
    if text.lower() in _FLAGS:
        return 3600.0 if _flag(text) else 0.0
    return parse_duration(text)


def _mode(text: str) -> str:
    if mode := next((mode for mode in PERMISSION_MODES if mode.lower() == text.lower()), None):
        return mode
    raise ConfigError(f"{quoted(text)} is not one of {', '.join(PERMISSION_MODES)}")


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise ConfigError(f"{quoted(text)} names the home of an unknown user; write ~/ for yours") from None


def _list(parse: Callable[[str], str]) -> Reader:
    """A list, or one text with commas. A comma in brackets, as in `Bash(a,b)`, divides nothing."""

    def read(node: Node) -> tuple[str, ...]:
        if node.items is None:
            parts = re.findall(r"(?:\([^()]*\)|[^,])+", prose(node))
        else:
            parts = [prose(item) for item in node.items if not item.empty]
        return tuple(parse(part.strip()) for part in parts if part.strip())

    return read


def _section(node: Node) -> Node:
    return node


def _agent_name(name: str) -> str:
    # `\w` leaves out combining marks, which Hindi, Thai and a decomposed "é" are written with.
    letters = name[:1] + "".join(c for c in name[1:] if not unicodedata.category(c).startswith("M"))
    if len(name) > 64 or not re.fullmatch(r"\w[\w .-]*", letters):
        raise ConfigError(f"{quoted(name)} is not up to 64 letters, digits, spaces, dots and hyphens")
    return name


def task_name(name: str) -> str:
    """The name becomes a file's, in state/."""
    if not name or name[0] in ".- " or name[-1] == " " or re.search(r"[/\\]", name) or not name.isprintable():
        raise ConfigError(
            f"{quoted(name)} cannot name a task: it names a file too, so leave out slashes and "
            "control characters, and start with a letter or a digit"
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ConfigError(f"{quoted(name)} is longer than the {MAX_NAME_BYTES} bytes that a name may have")
    if name.casefold() in ("chat", "tick"):
        raise ConfigError(f"{quoted(name)} cannot name a task, since state/{name}.log is Leo's own")
    return name


chat = _matching(r"-?[0-9]{1,20}|@\w+", "a chat's id, such as 123456789 or -1001234567890")
user = _matching(r"-?[0-9]{1,20}", "a user's numeric id")
topic_number = _or_inherit(_whole(2**31))
_text = _scalar(str)
_switch = _scalar(_flag)
_channels = _list(_matching(r"[\w:@.-]+", "a channel's id, such as plugin:slack@my-plugins"))

SECTIONS: Mapping[str, Reader] = dict.fromkeys(
    ("version", "agent", "telegram", "defaults", "tasks", "heartbeat"), _section
)
BUDGET: Mapping[str, Reader] = {"daily_usd": _scalar(_cap), "monthly_usd": _scalar(_cap)}
# They stand at the top, beside the sections, and hold for tasks and chat alike.
ACCOUNT: Mapping[str, Reader] = {
    "login": _choice("auto", "subscription", "key"),
    "overage": _choice("wait", "allow"),
    "budget": _section,
}
VOICE: Mapping[str, Reader] = {"model": _text, "command": _text}
TOP: Mapping[str, Reader] = {**SECTIONS, **ACCOUNT, "voice": _section}
NOT_RUN = ("processes", "templates", "web", "client")
AGENT: Mapping[str, Reader] = {
    "name": _scalar(_agent_name),
    "workspace": _scalar(_path),
    "agent_file": _scalar(_path),
}
# These are checked once `${...}` has been filled in.
TELEGRAM: Mapping[str, Reader] = {
    "bot_token": _text,
    "chat_id": _text,
    "group_id": _text,
    "topics": _section,
    "allow_from": _list(str),
    "api_url": _text,
}
_INHERITED: Mapping[str, Reader] = {
    "timezone": _scalar(parse_zone),
    "model": _scalar(_matching(r"\w\S*", "a model's name, such as sonnet")),
    "max_turns": _or_inherit(_whole(1_000_000)),
    "timeout": _or_inherit(parse_duration),
    "budget_usd": _scalar(_dollars),
    "retries": _scalar(_whole(100)),
    "notify_on_fail": _switch,
    "catch_up": _scalar(_catch_up),
    "permission_mode": _scalar(_mode),
    "bypass_permissions": _switch,
    "allowed_tools": _list(tool_rule),
    "disallowed_tools": _list(tool_rule),
    "append_system_prompt": prose,
}
DEFAULTS: Mapping[str, Reader] = {
    **_INHERITED,
    "stale_resume_hours": _or_inherit(_whole(1_000_000)),
    "remote_control": _switch,
}
TASK: Mapping[str, Reader] = {
    "schedule": _scalar(parse_schedule),
    "at": _scalar(parse_moment),
    "until": _scalar(parse_end),
    "context_from": _list(str),
    "prompt_file": _scalar(_path),
    "prompt": prose,
    "command": prose,
    "message": prose,
    "precheck": prose,
    "sources": _sources,
    "workspace": _scalar(_path),
    "enabled": _switch,
    "silent": _switch,
    "topic": _text,
    "topic_id": topic_number,
    "chat_id": _scalar(chat),
    "channels": _channels,
    "dev_channels": _channels,
    "continue_session": _switch,
    **_INHERITED,
}
HEARTBEAT: Mapping[str, Reader] = {
    "interval": _or_inherit(parse_duration),
    "start_hour": _scalar(_whole(23)),
    "end_hour": _scalar(_whole(24)),
    **{
        key: read
        for key, read in TASK.items()
        if key not in ("schedule", "at", "prompt", "command", "message", "silent")
    },
}


def entries(node: Node, what: str, path: Path) -> dict[str, tuple[Node, Node]]:
    """A mapping's keys and values by name. A key may stand only once."""
    found: dict[str, tuple[Node, Node]] = {}
    for key, value in pairs(node, what, path):
        name = key.text or ""
        if name in found:
            cause = f"{_shown(name)} is already given on line {found[name][0].line}; keep one of the two"
            raise ConfigError(cause, path, key.line)
        found[name] = key, value
    return found


def pairs(node: Node, what: str, path: Path) -> list[tuple[Node, Node]]:
    if node.pairs is None and not node.empty:
        raise ConfigError(f"{what} must hold `key: value` lines, a space after each colon", path, node.line)
    return node.entries()


def read_section(node: Node, readers: Mapping[str, Reader], what: str, path: Path) -> dict[str, Any]:
    """The values that the section gives. An empty one is left out, so that it is inherited."""
    values = {}
    for name, (key, value) in entries(node, what, path).items():
        if name not in readers:
            raise unknown_key(key, readers, what, path)
        try:
            result = None if value.empty else readers[name](value)
        except ConfigError as error:
            raise ConfigError(f"{name} in {what}: {error}", path, key.line) from None
        if result not in (None, "", ()):
            values[name] = result
    return values


def is_foreign(name: str, value: Node) -> bool:
    """Whether this is a section of the owner's own, which only shares its name with one of Leo's keys."""
    return name in ("login", "overage") and bool(value.pairs)


def read_account(root: Node, path: Path) -> dict[str, Any]:
    own = [name for name in ACCOUNT if not is_foreign(name, root.get(name))]
    values = read_section(root.only(own), ACCOUNT, "the file", path)
    budget = root.get("budget")
    if budget.pairs:
        budget = budget.only(BUDGET)
    elif not budget.empty:
        raise ConfigError("budget needs a period, as in `budget: {monthly_usd: 20}`", path, budget.line)
    return values | {"budget": Budget(**read_section(budget, BUDGET, "budget", path))}


def read_voice(section: Node, path: Path) -> Voice:
    if section.pairs:
        section = section.only(VOICE)
    given = read_section(section, VOICE, "voice", path)
    if len(given) > 1:
        raise ConfigError("voice has both `model` and `command`; keep one", path, section.get("command").line)
    return Voice(**given)


def unknown_key(key: Node, known: Mapping[str, Reader], what: str, path: Path) -> ConfigError:
    name = key.text or ""
    if ":" in name:
        hint = "; put a space after the colon"
    elif name not in TOP and known is TOP and name in {*AGENT, *TELEGRAM, *DEFAULTS, *TASK}:
        hint = "; indent it under its section"
    else:
        hint = suggestion(name, known) or f"; the keys are {', '.join(known)}"
    return ConfigError(f"unknown key {_shown(name)} in {what}{hint}", path, key.line)


def _shown(key: str) -> str:
    """Without a space after its colon, a key runs on into its value, which may be the token."""
    return quoted(re.split("[:= ]", key)[0])
