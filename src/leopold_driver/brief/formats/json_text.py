"""JSON whose values know their place in the text, so that one can be changed and no other byte."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import BriefError
from ...text import printable

_DECODER = json.JSONDecoder()
_NEXT_VALUE = re.compile(r"[^\s,:]")
_MARK = "\ufeff"


@dataclass(frozen=True)
class Node:
    """A value, and the slice of `text` that spells it."""

    text: str
    start: int
    end: int
    value: Any

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.start) + 1

    def children(self) -> list["Node"]:
        """An array's entries, or an object's names and values by turns."""
        found: list[Node] = []
        position = self.start + 1
        while True:
            ahead = _NEXT_VALUE.search(self.text, position, self.end - 1)
            if not ahead:
                return found
            value, position = _DECODER.raw_decode(self.text, ahead.start())
            found.append(Node(self.text, ahead.start(), position, value))

    def members(self) -> dict[str, "Node"]:
        """Of a repeated name the last counts, as it does for every reader of JSON."""
        if not isinstance(self.value, dict):
            return {}
        children = self.children()
        return {name.value: value for name, value in zip(children[::2], children[1::2], strict=True)}

    def entries(self, name: str, path: Path) -> list["Node"]:
        """The objects in the array of this name."""
        array = self.members().get(name)
        if array is None or not isinstance(array.value, list):
            cause = f'has no "{name}" array; add one, or choose another --plan-format'
            raise BriefError(cause, path, (array or self).line)
        entries = array.children()
        for entry in entries:
            if not isinstance(entry.value, dict) or not entry.value:
                cause = f'this entry of "{name}" is not an object with a title; complete it or remove it'
                raise BriefError(cause, path, entry.line)
        return entries

    def with_member(self, name: str, value: str | bool) -> str:
        """The whole text with this object's member set. A new one comes last, laid out like the others."""
        spelled = json.dumps(value)
        old = self.members().get(name)
        if old:
            return self.text[: old.start] + spelled + self.text[old.end :]
        children = self.children()
        comma = "," + self.text[self.start + 1 : children[0].start]
        if len(children) > 2:
            comma = self.text[children[1].end : children[2].start]
        colon = self.text[children[0].end : children[1].start]
        end = children[-1].end
        return f'{self.text[:end]}{comma}"{name}"{colon}{spelled}{self.text[end:]}'


def parse(text: str, path: Path, *, first_line: int = 1) -> Node:
    # A space keeps every position as it is.
    plain = re.sub(f"^{_MARK}", " ", text)
    try:
        value = json.loads(plain)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({_fault(error)}); correct it"
        raise BriefError(cause, path, first_line + error.lineno - 1) from None
    except (RecursionError, ValueError):
        cause = "holds JSON that is nested too deep, or a number that is too long; correct it"
        raise BriefError(cause, path, first_line) from None
    return Node(text, len(plain) - len(plain.lstrip()), len(plain.rstrip()), value)


def whole_or_none(text: str) -> Any:
    """The text's value, or None if it is not JSON."""
    try:
        return parse(text, Path()).value
    except BriefError:
        return None


def opens_object(text: str) -> bool:
    """Even behind comments, which are then refused by their line."""
    return bool(re.match(r"\s*(//.*\n\s*)*\{", text.removeprefix(_MARK)))


def words(value: Any) -> str:
    """Any field as Markdown. Models write these files, and give a list or an object where text is due."""
    if isinstance(value, list):
        return "\n".join(f"- {_indented(words(entry))}" for entry in value if words(entry))
    if isinstance(value, dict):
        return "\n".join(_labelled(name, entry) for name, entry in value.items() if words(entry))
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return printable(str(value)).strip()


def described(fields: dict[str, Any], labels: dict[str, str]) -> str:
    """The description, then each of these fields that says something, under its label."""
    parts = [words(fields.get("description"))]
    parts += [f"{label}:\n{words(fields[name])}" for name, label in labels.items() if words(fields.get(name))]
    return "\n\n".join(filter(None, parts))


def as_list(value: Any) -> list[Any]:
    entries = value if isinstance(value, list) else [value]
    return [entry for entry in entries if entry not in (None, "")]


def _labelled(name: str, value: Any) -> str:
    if isinstance(value, list | dict):
        return _indented(f"{words(name)}:\n{words(value)}")
    return f"{words(name)}: {words(value)}"


def _indented(text: str) -> str:
    return text.replace("\n", "\n  ")


def _fault(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].lstrip()
    if not rest:
        return "it ends too soon"
    if rest.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "a merge left its conflict here"
    if rest.startswith(("//", "/*")):
        return "JSON allows no comments"
    if rest[0] in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        return f"a comma stands before the closing {rest[0]}"
    return f"{error.msg.removesuffix(' at')} at column {error.colno}"
