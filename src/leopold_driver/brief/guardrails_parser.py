"""Reading GUARDRAILS.md: settings for the driver, lists of commands, and prose for the agent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..errors import BriefError
from .command_lists import check_titles, declines_verification, read_command_lists
from .guardrails import Guardrails, refuse_in_place_clash
from .keys import BY_NAME, Key, nearest_key, one_of, parse_value, unknown_key
from .markdown import BULLET, INVISIBLE, Block, is_unclosed, normalise, parse_blocks, squeeze, strip_comments
from .skills import read_routes

_AUTONOMY = Key("autonomy", one_of("full", "ask"), "The TypeScript Leopold's name for on_escalation.")
_TYPESCRIPT_KEYS = (
    "best_of_k",
    "conformance",
    "continuity",
    "hypotheses",
    "learn_on_finish",
    "literal_reset",
    "max_checkpoint_kb",
    "max_context_mb",
    "max_windows",
    "on_finish",
    "slice_scope",
    "smart_routing",
    "token/time_budget",
)
# Close to a key, but prose begins with them, as in "Branches: no".
_NOT_MISSPELT = ("branches", "branching")
_SETTING = re.compile(
    rf"[\s>{INVISIBLE}]*(?P<bullet>{BULLET}\s+|[-•–—|]\s*)?(?:\[[ xX]\]\s+)?(?P<mark>[*`]{{0,2}}|__)"
    r"(?P<name>[A-Za-z][\w/ \xa0-]{0,30}?)(?:(?P=mark)\s*[:=：|]|[:=](?P=mark))(?!//)(?P<value>.*)"
)
_NO_COLON = re.compile(
    r"\s*(?P<name>[a-z]+(?:_[a-z]+)+|review|jobs|notify|proof) +"
    r"(?P<value>\$?\d\S*|on|off|(?<=proof )require|https?://\S+)\s*(?:#.*)?"
)
_UP_TO_COMMENT = re.compile(r"""(?:`[^`]*`|"[^"]*"|'[^']*'|(?!\s#).)*""")


@dataclass(frozen=True)
class _Entry:
    """Something of the form `name: value`, which may yet turn out to be prose."""

    written: str
    value: str
    line: int
    last_line: int
    listed: bool
    example: bool

    @property
    def name(self) -> str:
        return re.sub(r"[\s-]+", "_", self.written.strip().lower())

    @property
    def is_setting(self) -> bool:
        known = self.name in BY_NAME or self.name == _AUTONOMY.name
        if not known or self.example or self.is_prose_like_key:
            return False
        return self.listed or self.written.islower() or "_" in self.name

    @property
    def is_prose_like_key(self) -> bool:
        """Whether it begins with a key that is an everyday word too, and goes on as prose."""
        key = BY_NAME.get(self.name)
        if key is None or key.plain_value is None or "_" in self.written:
            return False
        if self.written == "branch" and re.fullmatch(r"\S*[^\s.!?]", self.value):
            # One word is meant as a name. Were a bad one prose, the work would land in the checkout.
            return False
        if self.written == "login" and get_close_matches(self.value, ["subscription"], cutoff=0.8):
            # Were a slip prose, a key might be billed.
            return False
        if self.written.islower():
            return not _parses(key, self.value)
        return not (self.listed and _reads_as_value(key, self.value))


def parse_guardrails(text: str, path: Path) -> Guardrails:
    blocks = parse_blocks(text, path)
    if unclosed := next(filter(is_unclosed, blocks), None):
        cause = "this comment or code fence is never closed, and hides the guardrails below it; close it"
        raise BriefError(cause, path, unclosed.start + 1)
    routes = tuple(read_routes(blocks, path))
    routed = {line for route in routes for line in route.lines}
    blocks = [block for block in blocks if block.line not in routed]
    entries = [entry for index in range(len(blocks)) for entry in _entries(blocks, index)]
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for entry in entries:
        try:
            if entry.is_setting:
                _take(entry, values, lines)
            elif not entry.example:
                _refuse_near_miss(entry)
        except ValueError as error:
            raise BriefError(str(error), path, entry.line) from None
    if values.pop(_AUTONOMY.name, None) == "ask":
        values.setdefault("on_escalation", "stop")
    settings = [entry for entry in entries if entry.is_setting or entry.name in _TYPESCRIPT_KEYS]
    taken = {line for entry in settings if not entry.example for line in _lines_of(entry)}
    blocks = [block for block in blocks if block.line not in taken]
    notices = (*_notices(entries, path), *check_titles(blocks, path))
    values |= read_command_lists(blocks, path)
    values["verification_is_none"] = not values["verification"] and declines_verification(blocks)
    values["budget_is_none"] = "budget_usd" in values and values["budget_usd"] is None
    guardrails = Guardrails(
        **values,
        skills=routes,
        text=_prose(text, entries, routed),
        notices=notices,
        lines=lines,
    )
    refuse_in_place_clash(guardrails, path, lines.get("in_place"))
    return guardrails


def _entries(blocks: list[Block], index: int) -> Iterator[_Entry]:
    block = blocks[index]
    lines = strip_comments(block.text).split("\n") if block.kind != "heading" else []
    for offset, line in enumerate(lines):
        if not (match := _SETTING.match(line) or _NO_COLON.fullmatch(line)):
            continue
        bullet = (match.groupdict().get("bullet") or "").strip()
        value = _without_comment(match["value"].partition("|")[0] if bullet == "|" else match["value"])
        listed = (offset == 0 and block.opens_bullet) or bullet not in ("", "|")
        wrapped = (
            list(takewhile(_is_wrapped, (lines[n] for n in range(offset + 1, len(lines))))) if listed else []
        )
        for more in filter(None, map(_without_comment, wrapped)):
            value += f"\n{more[2:]}" if more.startswith("- ") else f" {more}"
        last_line = block.line + offset + len(wrapped)
        if not value and block.opens_bullet and (below := list(_blocks_below(blocks, index))):
            value = "\n".join(_without_comment(squeeze(strip_comments(inner.text))) for inner in below)
            last_line = below[-1].end
        yield _Entry(match["name"], value, block.line + offset, last_line, listed, block.kind == "fence")


def _is_wrapped(line: str) -> bool:
    """Whether the line carries on the value above it, rather than naming a key of its own."""
    match = _SETTING.match(line)
    return not (match and (match["bullet"] or "_" in match["name"] or nearest_key(match["name"].lower())))


def _blocks_below(blocks: list[Block], index: int) -> Iterator[Block]:
    for later in range(index + 1, len(blocks)):
        if blocks[index].bullets[-1] not in blocks[later].bullets:
            return
        yield blocks[later]


def _without_comment(value: str) -> str:
    match = _UP_TO_COMMENT.match(f" {value.strip()}")
    return match[0].strip() if match else ""


def _lines_of(entry: _Entry) -> range:
    return range(entry.line, entry.last_line + 1)


def _take(entry: _Entry, values: dict[str, Any], lines: dict[str, int]) -> None:
    key = BY_NAME.get(entry.name, _AUTONOMY)
    try:
        value = parse_value(key, entry.value)
    except ValueError as error:
        if entry.written[0].isupper() and " " in entry.value:
            raise ValueError(f"{error}. If this line is prose, begin it with another word") from None
        raise
    if key.many:
        value = (*values.get(key.name, ()), *value)
    elif values.get(key.name, value) != value:
        raise ValueError(f'"{key.name}" is already set on line {lines[key.name]}; keep one of the two')
    values[key.name], lines[key.name] = value, entry.line


def _refuse_near_miss(entry: _Entry) -> None:
    if entry.name == "token/time_budget" and entry.value.lower() not in ("", "none"):
        raise ValueError('"token/time budget" sets no limit here; use "time_budget" or "budget_usd"')
    if entry.name in (*_TYPESCRIPT_KEYS, *_NOT_MISSPELT) or entry.is_prose_like_key:
        return
    meant = nearest_key(entry.name)
    if meant is None or (meant.plain_value and not _reads_as_value(meant, entry.value)):
        return
    # "- Locked: commit and push" is prose. "- Budget: $20" and "- protcet: a, b" are not.
    spelt_as_key = "_" in entry.written or (entry.listed and entry.written.islower())
    if spelt_as_key or _reads_as_value(meant, entry.value):
        if entry.name == meant.name:
            raise ValueError(f'write this setting as a bullet: "- {meant.name}: …"')
        raise ValueError(unknown_key(entry.name))


def _parses(key: Key, value: str) -> bool:
    try:
        key.parse(value)
    except ValueError:
        return False
    return True


def _reads_as_value(key: Key, value: str) -> bool:
    if not _parses(key, value):
        return False
    if key.plain_value:
        return re.search(key.plain_value, value) is not None
    parsed = key.parse(value)
    if isinstance(parsed, str | tuple):
        return len(value.split()) == 1 and not (key.name == "allow" or value.endswith("."))
    return parsed is not None


def _notices(entries: list[_Entry], path: Path) -> Iterator[str]:
    foreign = dict.fromkeys(entry.written for entry in entries if entry.name in _TYPESCRIPT_KEYS)
    if foreign:
        yield f"{path}: these keys of the TypeScript Leopold have no effect here: {', '.join(foreign)}"
    for entry in entries:
        if entry.example and entry.name in BY_NAME:
            yield f'{path}:{entry.line}: "{entry.name}" is in a code block, so it is not set'
        elif entry.is_setting or entry.example or entry.name in _TYPESCRIPT_KEYS:
            continue
        elif entry.is_prose_like_key:
            if _may_mean_key(entry):
                form = "a bullet in lower case, with a value that the key takes"
                yield f'{path}:{entry.line}: this is read as prose; to set "{entry.name}", write {form}'
        elif entry.listed and "_" in entry.written and len(entry.value.split()) == 1:
            yield f'{path}:{entry.line}: "{entry.name}" is not a key, so the agent reads it as prose'


def _may_mean_key(entry: _Entry) -> bool:
    return entry.written.islower() or _parses(BY_NAME[entry.name], entry.value)


def _prose(text: str, entries: list[_Entry], routed: set[int]) -> str:
    """The file as the agent may see it. Comments go too: an old `notify` line is often kept in one."""
    # A route may name a skill that is not installed, so the worker is told of skills separately.
    hidden = routed | {line for entry in entries if entry.name == "notify" for line in _lines_of(entry)}
    lines = strip_comments(normalise(text)).split("\n")
    kept = (
        line.rstrip()
        for number, line in enumerate(lines, 1)
        if number not in hidden and not re.match(r"\W*notify\W*[:=]", line, re.IGNORECASE)
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()
