"""Every guardrail key, and how its value is read from a file, a flag or Python."""

import datetime
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from ..durations import seconds_in
from .branch_names import is_branch_name
from .markdown import CODE_SPAN

Parser = Callable[[object], Any]

_NUMBER = r"\d{1,12}(?:\.\d+)?|\.\d+"
_QUOTED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
_ENTRY = re.compile(r"(?:`[^`]*`|\{[^{}]*\}|[^,\n])+")


@dataclass(frozen=True)
class Key:
    """`parse` raises a ValueError that says what was expected, and never repeats the value."""

    name: str
    parse: Parser
    help: str
    many: bool = False
    # Set for a name that prose begins with too, as in "Copy: keep it short". It matches only a real value.
    plain_value: str | None = None

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


def _text(value: object) -> str:
    """The value as text, without the backticks or quotes around it."""
    text = str(value).strip()
    if (span := CODE_SPAN.match(text)) and span.end() == len(text):
        return span[2].strip()
    quoted = re.fullmatch(r"\"([^\"]*)\"|'([^']*)'|“([^”]*)”", text)
    return text[1:-1] if quoted else text


def _word(value: object) -> str:
    return _text(value).strip("*_").removesuffix(".").lower()


def _or_none(parse: Parser, *words: str) -> Parser:
    return lambda value: None if _word(value) in ("none", *words) else parse(value)


def _string(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not _text(value):
        raise ValueError("expected some text")
    return _text(value)


def _model(value: object) -> str:
    if not re.fullmatch(r"\w\S*", name := _string(value)):
        raise ValueError("expected a model's name, such as sonnet")
    return name


def _count(value: object) -> int:
    if not re.fullmatch(r"\d{1,9}|[1-9]\d{0,2}(,\d{3})+", word := _word(value)) or not word.strip("0"):
        raise ValueError("expected a whole number, 1 or more")
    return int(word.replace(",", ""))


def _positive(number: float, expected: str) -> float:
    if not 0 < number < math.inf:
        raise ValueError(f"expected {expected}")
    return float(number)


def _dollars(value: object) -> float:
    expected = "an amount above 0, such as 20 or 7.50"
    if isinstance(value, float):
        return _positive(value, expected)
    match = re.fullmatch(rf"(?:\$|usd)?\s*({_NUMBER})\s*(?:\$|usd)?", _word(value))
    return _positive(float(match[1]) if match else 0, expected)


def _duration(value: object) -> float:
    expected = "a length of time with its unit, such as 90s, 45m or 1h30m"
    if isinstance(value, datetime.timedelta):
        return _positive(value.total_seconds(), expected)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _positive(value, expected)
    return _positive(seconds_in(_word(value)) or 0, expected)


def _clock(value: object) -> datetime.time:
    if isinstance(value, datetime.time):
        return value
    match = re.fullmatch(r"(\d\d?)(?::([0-5]\d)(?::00)?)?\s*(?:([ap])\.?m)?", _word(value))
    if match:
        hour, minute, half = int(match[1]), int(match[2] or 0), match[3]
        if half and 1 <= hour <= 12:
            return datetime.time(hour % 12 + (12 if half == "p" else 0), minute)
        if not half and match[2] and hour < 24:
            return datetime.time(hour, minute)
    raise ValueError("expected a time of day, such as 07:00")


def _switch(value: object) -> bool:
    if (word := _word(value)) not in ("on", "yes", "true", "off", "no", "false"):
        raise ValueError("expected on or off")
    return word in ("on", "yes", "true")


def _branch(value: object) -> str:
    if _word(value) in ("on", "yes", "true"):
        return "on"
    if _word(value) in ("off", "no", "false", "none"):
        return "off"
    if not isinstance(value, str) or not is_branch_name(_text(value)):
        raise ValueError("expected on, off, or a name that git takes for a branch, such as night/search")
    return _text(value)


def _proof(value: object) -> str:
    if _word(value) in ("on", "yes", "true"):
        return "on"
    if _word(value) in ("off", "no", "false", "none"):
        return "off"
    if _word(value) not in ("require", "required"):
        raise ValueError("expected on, off or require")
    return "require"


def one_of(*choices: str) -> Parser:
    def parse(value: object) -> str:
        if _word(value) not in choices:
            raise ValueError(f"expected {', '.join(choices[:-1])} or {choices[-1]}")
        return _word(value)

    return parse


def _entries(value: object) -> tuple[str, ...]:
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(_string(entry) for entry in value if _word(entry) != "none")
    text = _string(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip():
        raise ValueError("expected a list with commas between its entries, or none")
    if listed := re.fullmatch(r"\s*\[([^\[\]]*)\]\s*", text):
        text = listed[1]
    entries = [entry.strip() for entry in _ENTRY.findall(text) if entry.strip()]
    if any("`" in _text(entry) for entry in entries):
        raise ValueError("expected commas between the entries, and nothing else outside their backticks")
    return _entries(entries)


def _globs(value: object) -> tuple[str, ...]:
    # Taken as one glob with a space in it, "a b" would protect neither.
    if isinstance(value, str) and re.search(r"[^\s,\[] +[^\s,\]]", _QUOTED.sub("x", value)):
        raise ValueError("expected commas between the globs, and backticks around one that has a space in it")
    return _entries(value)


def _credentials(value: object) -> tuple[str, ...]:
    if _word(value) in ("hide", "keep"):
        return (_word(value),)
    names = _globs(value)
    if any(" " in name and not name.startswith(("~", "/")) for name in names):
        raise ValueError("expected hide, keep, or the names to keep, with commas between them")
    return names


def _paths(value: object) -> tuple[str, ...]:
    paths = _globs(value)
    if not all(path.startswith(("~", "/", "..")) for path in paths):
        raise ValueError("expected paths that begin with ~, / or .., with commas between them")
    return paths


_NO_CAP = ("off", "unlimited")
_PLAIN_SWITCH = r"(?i)^\W*(on|off|yes|no|true|false)\W*$"

KEYS = (
    Key("workspace", _or_none(_string), "The folder that the agent works in."),
    Key("model", _or_none(_model, "default"), "The model that does the work."),
    Key("review_model", _or_none(_model, "default"), "The model that reviews the work."),
    Key("retry_model", _or_none(_model, "default"), "The model that makes an item's last attempt."),
    Key(
        "effort",
        _or_none(one_of("low", "medium", "high", "xhigh", "max"), "default"),
        "How hard the model thinks: low, medium, high, xhigh or max.",
        plain_value=r"(?i)^\W*(low|medium|high|xhigh|max)\W*$",
    ),
    Key("max_attempts", _count, "Attempts at one item before it fails."),
    Key("max_failures", _count, "Failed items in a row before the run stops."),
    Key("max_iterations", _or_none(_count), "Attempts in all; unless set, max_attempts for each open item."),
    Key("max_turns", _count, "Model turns in one attempt."),
    Key(
        "budget_usd",
        _or_none(_dollars, *_NO_CAP),
        "What the run may spend, in US dollars. A subscription has no default.",
    ),
    Key("time_budget", _or_none(_duration, *_NO_CAP), "How long the run may last."),
    Key("until", _or_none(_clock, *_NO_CAP), "The local time at which the run stops, such as 07:00."),
    Key("item_timeout", _duration, "How long the agent may work on an item."),
    Key("check_timeout", _duration, "How long one check may run."),
    Key("review", _switch, "Whether a reviewer must approve each item: on or off."),
    Key("on_escalation", one_of("park", "stop"), "When a fork needs you: park the item, or stop the run."),
    Key("overage", one_of("wait", "allow"), "At the subscription's limit: wait, or allow paid overage."),
    Key("lock", one_of("auto", "kernel", "hooks"), "How git is locked: auto, kernel or hooks."),
    Key("auto_commit", _switch, "Whether the driver commits each finished item: on or off."),
    Key("protect", _globs, "Globs of files that the agent may not change.", many=True),
    Key("allow", _entries, "Command prefixes that the gate lets through.", many=True),
    Key("deny", _entries, "Command prefixes that the gate refuses.", many=True),
    Key("notify", _or_none(_string, "off"), "Where news of the run goes: a URL, a command, or leo."),
    Key("jobs", _count, "How many items run at once."),
    Key(
        "branch",
        _branch,
        "Whether finished items go to a branch, not the checkout: on, off, or the branch's name.",
        plain_value=_PLAIN_SWITCH,
    ),
    Key(
        "in_place",
        _switch,
        "Whether items work in the checkout itself, with no copy: on or off.",
        plain_value=_PLAIN_SWITCH,
    ),
    Key(
        "copy",
        _globs,
        "Globs of ignored files that a copy needs, beside those that it gets anyway.",
        many=True,
        plain_value=r"[/*`]|\.\w|(?i:^none$)",
    ),
    Key(
        "proof",
        _proof,
        "Whether an item's new tests are tried on the old code: on, off, or require that they fail there.",
        plain_value=r"(?i)^\W*(on|off|yes|no|true|false|required?)\W*$",
    ),
    Key(
        "final_review",
        _switch,
        "Whether a reviewer judges the whole change against the mission, at the end: on or off.",
        plain_value=_PLAIN_SWITCH,
    ),
    Key(
        "login",
        one_of("auto", "subscription", "key"),
        "Who pays: subscription, key, or auto, which prefers the subscription to a key not yet approved.",
        plain_value=r"(?i)^\W*(auto|subscription|key)\W*$",
    ),
    Key(
        "credentials",
        _credentials,
        "Your cloud, forge and registry credentials, for commands: hide, keep, or the names to keep.",
        many=True,
        # "Credentials: ~/.aws" may only say where they are, and must not hand them over.
        plain_value=r"(?i)^\W*(hide|keep)\W*$",
    ),
    Key(
        "connectors",
        _switch,
        "Whether the connectors of your claude.ai account are loaded: on or off.",
        plain_value=_PLAIN_SWITCH,
    ),
    Key(
        "writable",
        _paths,
        "More paths outside the copy that commands may write.",
        many=True,
        plain_value=r"[/~]|(?i:^none$)",
    ),
)
BY_NAME = {key.name: key for key in KEYS}

_OTHER_NAMES = {
    **dict.fromkeys(
        ("budget", "max_budget", "max_cost", "max_cost_usd", "max_usd", "max_spend"), "budget_usd"
    ),
    **dict.fromkeys(("max_time", "time_limit", "max_hours"), "time_budget"),
    **dict.fromkeys(("attempts", "retries", "max_retries"), "max_attempts"),
    **dict.fromkeys(("notify_url", "notification", "webhook"), "notify"),
    "timeout": "item_timeout",
    "deadline": "until",
}


def nearest_key(name: str) -> Key | None:
    close = get_close_matches(name, [*BY_NAME, *_OTHER_NAMES], 1, 0.75 if len(name) == 4 else 0.8)
    return BY_NAME[_OTHER_NAMES.get(close[0], close[0])] if close else None


def unknown_key(name: str) -> str:
    meant = nearest_key(name)
    advice = f'did you mean "{meant.name}"?' if meant else f"the keys are {', '.join(BY_NAME)}"
    return f'unknown key "{name}"; {advice}'


def parse_value(key: Key, value: object) -> Any:
    """Like `key.parse`, with a whole message."""
    try:
        return key.parse(value)
    except ValueError as error:
        shown = "" if key.name == "notify" or "://" in str(value) else f" {str(value).strip()[:60]!r}"
        raise ValueError(f'bad value{shown} for "{key.name}"; {error}') from None
