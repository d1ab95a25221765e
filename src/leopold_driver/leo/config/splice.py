"""Changing one value in YAML text, so that every other byte stays as its owner wrote it."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from leopold_driver.leo.config.document import Node

_WORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def put(source: str, root: Node, route: Sequence[str], value: Any) -> str:
    """Set the value that these keys lead to, adding the mappings on the way that are missing."""
    if root.pairs is None:
        return _insert(source, len(source), _block(_nested(route, value), 0, 2))
    step = next((inner.column - key.column for key, inner in root.pairs if _is_block(inner)), 2)
    mapping = root
    while found := _own(mapping, route[0]):
        key, old = found
        route = route[1:]
        if not route or not old.pairs:
            return _overwrite(source, mapping, key, old, _nested(route, value), step)
        if old.alias:
            own = _inline(_nested(route, value)).removeprefix("{")
            return f"{source[: old.start]}{{<<: {source[old.start : old.end]}, {own}{source[old.end :]}"
        mapping = old
    added = _nested(route, value)
    if not mapping.pairs:
        return source[: mapping.start] + _inline(added) + source[mapping.end :]
    key, last = mapping.pairs[-1]
    if mapping.flow:
        return f"{source[: last.end]}, {_inline(added)[1:-1]}{source[last.end :]}"
    # Comments that are indented further belong to the entry above.
    comments = re.compile(rf"(?: {{{key.column + 1},}}#.*\n)*").match(source, _line_end(source, last))
    assert comments
    return _insert(source, comments.end(), _block(added, key.column, step))


def drop(source: str, root: Node, route: Sequence[str]) -> str:
    mapping = root
    for name in route[:-1]:
        mapping = mapping.get(name)
    if not (found := _own(mapping, route[-1])):
        return source
    key, value = found
    if not mapping.flow:
        return source[: source.rfind("\n", 0, key.start) + 1] + source[_line_end(source, value) :]
    return source[: key.start] + re.sub(r"^\s*,[ \t]*", "", source[value.end :])


def _own(mapping: Node, name: str) -> tuple[Node, Node] | None:
    return next((pair for pair in mapping.pairs or () if pair[0].text == name), None)


def _is_block(node: Node) -> bool:
    return bool(node.pairs) and not node.flow and not node.alias


def _nested(route: Sequence[str], value: Any) -> Any:
    return {route[0]: _nested(route[1:], value)} if route else value


def _overwrite(source: str, mapping: Node, key: Node, old: Node, value: Any, step: int) -> str:
    end = _end(source, old)
    if _only_grows(old, value):
        return _append(source, old.items or (), value)
    if isinstance(value, Mapping) and value and not mapping.flow:
        colon = source.index(":", key.end) + 1
        emptied = source[:colon] + source[end:]
        after = _line_end(emptied, Node(end=colon))
        return _insert(emptied, after, _block(value, key.column + step, step))
    if source.startswith(("|", ">"), old.start) and _fits_a_block(value):
        return _overwrite_block(source, key, old, value, step)
    if old.line == key.line and old.start < end:
        return source[: old.start] + _inline(value) + source[end:]
    return f"{source[: key.end]}: {_inline(value)}{source[end:]}"


def _fits_a_block(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    text = value.removesuffix("\n")
    return bool(text) and text == text.strip() and text.replace("\n", "").isprintable()


def _overwrite_block(source: str, key: Node, old: Node, text: str, step: int) -> str:
    """Text that was written as lines under a `|` stays so, at the same depth."""
    body = source.find("\n", old.start) + 1 or len(source)
    end = _line_end(source, old)
    first = re.search(r"(?m)^ +(?=\S)", source[body:end])
    indent = first[0] if first else " " * (key.column + step)
    style = "|" if text.endswith("\n") else "|-"
    head = source[: old.start] + re.sub(r"^[|>][-+0-9]*", style, source[old.start : body])
    lines = [line and indent + line for line in text.splitlines()]
    return _insert(head + source[end:], len(head), lines)


def _only_grows(old: Node, value: Any) -> bool:
    if not (old.items and isinstance(value, list)) or old.flow or old.alias:
        return False
    return value[: len(old.items)] == [item.text for item in old.items]


def _append(source: str, items: Sequence[Node], value: Sequence[Any]) -> str:
    """A block list keeps its lines, and the comments among them."""
    line = source[source.rfind("\n", 0, items[-1].start) + 1 :]
    indent = line[: len(line) - len(line.lstrip(" "))]
    added = [f"{indent}- {_inline(item)}" for item in value[len(items) :]]
    return _insert(source, _line_end(source, items[-1]), added)


def _end(source: str, node: Node) -> int:
    """A `|` scalar's own end takes in the blank lines after it."""
    return len(source[: node.end].rstrip(" \r\n"))


def _line_end(source: str, node: Node) -> int:
    return source.find("\n", _end(source, node)) + 1 or len(source)


def _insert(source: str, offset: int, lines: Sequence[str]) -> str:
    newline = "\r\n" if "\r\n" in source else "\n"
    opening = newline if offset and source[offset - 1] != "\n" else ""
    return source[:offset] + opening + "".join(line + newline for line in lines) + source[offset:]


def _block(mapping: Mapping[str, Any], column: int, step: int) -> list[str]:
    lines = []
    for name, value in mapping.items():
        head = f"{' ' * column}{_inline(name)}:"
        if isinstance(value, Mapping) and value:
            lines += [head, *_block(value, column + step, step)]
        else:
            lines.append(f"{head} {_inline(value)}")
    return lines


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_inline(name)}: {_inline(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    text = spelled(value)
    is_word = re.fullmatch(r"[^\W\d][\w./-]*", text) and text.lower() not in _WORDS
    if is_word or isinstance(value, int | float):
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).rstrip("\n")


def spelled(scalar: Any) -> str:
    return str(scalar).lower() if isinstance(scalar, bool) else str(scalar)
