"""YAML as a tree of text with places. No scalar is typed here, so `off`, `1:30` and `007` stay as written."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from leopold_driver.leo.config.errors import ConfigError

MAX_BYTES = 1024 * 1024
MAX_VALUES = 100_000
MAX_DEPTH = 20
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Node:
    """A scalar (`text`), a list (`items`), a mapping (`pairs`), or with none of these a null."""

    line: int = 1
    column: int = 0
    # Offsets in the source. A block ends where its last value does, before any comment.
    start: int = 0
    end: int = 0
    text: str | None = field(default=None, repr=False)
    items: "tuple[Node, ...] | None" = None
    pairs: "tuple[tuple[Node, Node], ...] | None" = None
    flow: bool = False
    alias: bool = False
    # How many values it stands for, with aliases spelled out.
    weight: int = 1

    @property
    def empty(self) -> bool:
        return not (self.text or self.items or self.pairs)

    def entries(self) -> "list[tuple[Node, Node]]":
        """The pairs, duplicates included, followed by what `<<` merges in and they do not override."""
        own = [pair for pair in self.pairs or () if pair[0].text != "<<"]
        seen = {key.text for key, _ in own}
        for merged in (value for key, value in self.pairs or () if key.text == "<<"):
            for source in merged.items or (merged,):
                inherited = [pair for pair in source.entries() if pair[0].text not in seen]
                seen.update(key.text for key, _ in inherited)
                own += inherited
        return own

    def plain(self) -> Any:
        """As dicts, lists and text."""
        if self.pairs:
            return {key.text: value.plain() for key, value in self.entries()}
        if self.items:
            return [item.plain() for item in self.items]
        return self.text

    def only(self, names: Collection[str]) -> "Node":
        """The mapping without its other keys."""
        return replace(self, pairs=tuple(pair for pair in self.entries() if pair[0].text in names))

    def get(self, name: str) -> "Node":
        return next((value for key, value in self.entries() if key.text == name), Node(self.line))


def read_source(path: Path) -> str:
    """The file's text, with its line ends."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot be read: {error.strerror}", path) from None
    check_size(content, path)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError("this is not UTF-8; save the file as UTF-8", path, line) from None


def check_size(content: bytes, path: Path) -> None:
    if len(content) > MAX_BYTES:
        raise ConfigError("larger than the limit of 1 MiB; move long prompts to a prompt_file", path)


def parse(source: str, path: Path) -> Node:
    try:
        return _Builder(yaml.parse(source, _LOADER), path).document()
    except yaml.YAMLError as error:
        # The library's own message quotes the line, which may hold the token.
        raise _syntax_error(error, source, path) from None


class _Builder:
    def __init__(self, events: Iterator[Any], path: Path) -> None:
        self._events = events
        self._path = path
        self._anchors: dict[str, Node] = {}
        self._count = 0

    def document(self) -> Node:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        roots = (self._node(next(self._events), 0) for _ in starts)
        root = next(roots, Node())
        if extra := next((other for other in roots if not other.empty), None):
            raise ConfigError("a second YAML document starts here; remove the ---", self._path, extra.line)
        return root

    def _node(self, event: Any, depth: int) -> Node:
        mark = event.start_mark
        place = {"line": mark.line + 1, "column": mark.column, "start": mark.index}
        node = Node(**place, end=event.end_mark.index)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ConfigError(f"this alias has no anchor above it; {_STAR}", self._path, node.line)
            node = replace(self._anchors[event.anchor], **place, end=node.end, alias=True)
        self._count += node.weight
        if self._count > MAX_VALUES or depth > MAX_DEPTH:
            cause = f"past the limit of {MAX_VALUES:,} values (aliases spelled out) or {MAX_DEPTH} levels"
            raise ConfigError(cause, self._path, node.line)
        if node.alias:
            return node
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise ConfigError("a value that starts with ! needs quotes", self._path, node.line)
        if not isinstance(event, yaml.ScalarEvent):
            node = self._collection(node, event, depth)
        elif event.style or event.value not in _NULLS:
            node = replace(node, text=event.value)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, node: Node, opening: Any, depth: int) -> Node:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
        flow = bool(opening.flow_style)
        closing: Any = event
        end = closing.end_mark.index if flow else children[-1].end
        node = replace(node, end=end, flow=flow, weight=1 + sum(child.weight for child in children))
        if isinstance(opening, yaml.SequenceStartEvent):
            return replace(node, items=tuple(children))
        pairs = tuple(zip(children[::2], children[1::2], strict=True))
        for merged in (value for key, value in pairs if key.text == "<<"):
            if any(source.pairs is None for source in merged.items or (merged,)):
                raise ConfigError("<< merges a mapping, as in `<<: *name`", self._path, merged.line)
        return replace(node, pairs=pairs)


_STAR = 'a value that starts with * needs quotes, as in "*/5 * * * *"'
_TRAPS = (
    (r"^ *\t", "this line is indented with a tab; use spaces"),
    (r"^ *[\xa0\u3000]", "this line is indented with a no-break or wide space; use plain spaces"),
    (r"^```", "remove this line, which is left from a Markdown code block"),
    (r"[:,\[-]\s+\*[^\w]", _STAR),
    (r":\s+@", 'a value that starts with @ needs quotes, as in "@daily"'),
    (r"[{\[].*[\s\[]\$\{", "inside brackets, ${NAME} needs quotes"),
)


def _syntax_error(error: yaml.YAMLError, source: str, path: Path) -> ConfigError:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        found = yaml.reader.Reader.NON_PRINTABLE.search(source)
        line = source.count("\n", 0, found.start()) + 1 if found else None
        return ConfigError("YAML allows no control characters; remove this one", path, line)
    number = error.problem_mark.line + 1
    # YAML takes such a line for text, and stumbles only further down.
    if found := re.search(r"(?m)^ *[\w-]+:[\xa0\u3000]", source):
        line = source.count("\n", 0, found.start()) + 1
        if line <= number:
            return ConfigError("a no-break or wide space follows this colon; use a plain space", path, line)
    text = "".join(source.splitlines()[number - 1 : number])
    for pattern, cause in _TRAPS:
        if re.search(pattern, text[:500]):
            return ConfigError(cause, path, number)
    begun = error.context_mark.line + 1 if error.context_mark else number
    context = f" {error.context} from line {begun}" if begun != number else ""
    cause = f"not valid YAML: {error.problem}{context}; check the indentation and the quotes"
    return ConfigError(cause, path, number)
