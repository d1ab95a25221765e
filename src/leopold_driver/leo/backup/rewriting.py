"""Changing the words in a file while its format, comments and layout stay."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from leopold_driver.leo.config.document import Node, parse
from leopold_driver.leo.config.errors import ConfigError

Change = Callable[[str], str]

_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_ANCHOR = re.compile(r"(&\S+\s+)?")


def in_bytes(content: bytes, change: Change) -> bytes:
    return change(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def in_json(source: str, change: Change) -> str:
    def changed(found: re.Match[str]) -> str:
        with suppress(ValueError):
            text = json.loads(found[0])
            if change(text) != text:
                return json.dumps(change(text))
        return found[0]

    return _JSON_STRING.sub(changed, source)


def in_yaml(source: str, path: Path, change: Change) -> str:
    """A value is put in quotes only if it would otherwise not read as it should."""
    root = parse(source, path)
    with suppress(ConfigError):
        if parse(change(source), path).plain() == _changed(root.plain(), change):
            return change(source)
    for node in reversed(list(scalars(root))):
        text = change(node.text or "")
        if text == node.text:
            continue
        written = source[node.start : node.end].rstrip()
        anchor = _ANCHOR.match(written)
        assert anchor
        quoted = json.dumps(text, ensure_ascii=False)
        source = source[: node.start] + anchor[0] + quoted + source[node.start + len(written) :]
    return source


def scalars(node: Node) -> Iterator[Node]:
    """The values that are written out, in order."""
    if node.alias:
        return
    if node.text:
        yield node
    for child in (*(node.items or ()), *(value for _, value in node.pairs or ())):
        yield from scalars(child)


def _changed(value: Any, change: Change) -> Any:
    if isinstance(value, dict):
        return {key: _changed(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_changed(inner, change) for inner in value]
    return value and change(value)


class Digests:
    """Keeps state/skills.json true of skills that are rewritten. A changed one would count as the owner's."""

    def __init__(self) -> None:
        self._renewed: dict[str, str] = {}

    def note(self, before: bytes, after: bytes) -> None:
        self._renewed[hashlib.sha256(before).hexdigest()] = hashlib.sha256(after).hexdigest()

    def renewed(self, text: str) -> str:
        return self._renewed.get(text, text)
