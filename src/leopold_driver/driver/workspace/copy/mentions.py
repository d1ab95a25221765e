"""Where a text names a folder, and the same text naming another."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_START = re.compile(
    r"""
    (?: (?<![\w./~+@})*-])                        # continuing no other path
      | (?<=\s-[A-Za-z]) | (?<=^-[A-Za-z])        # -I/path
      | (?<=://) | (?<=:///)                      # file:///path, sqlite:////path
      | (?<=:-)                                   # ${NAME:-/path}
      | (?<=\[\dm) | (?<=\[\d\dm)                 # after a colour
    ) /(?!/)
    """,
    re.VERBOSE,
)
_NAME_ENDS = r"(?![\w+@~#%-]|\.+[\w-])"
_LONGEST_PATH = 1024


def replace_mentions(text: str, old: Path, new: Path) -> str:
    return edited(text, [(start, end, str(new)) for start, end in mentions(text, old, new)])


def mentions(text: str, old: Path, new: Path) -> Iterator[tuple[int, int]]:
    """The spans that name `old`, directly or through a symlinked parent, and do not already name `new`."""
    done = 0
    for name in re.finditer(re.escape(f"/{old.name}") + f"(?={_NAME_ENDS})", text):
        start = _start(text, max(done, name.end() - _LONGEST_PATH), name, old)
        if start is None or _names_a_sibling(text, name.start() + 1, old):
            continue
        if old in new.parents and text.startswith(str(new), start):
            continue
        done = name.end()
        yield start, done


def edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    """The text with each span replaced. The spans are in order."""
    pieces = []
    done = 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join(pieces) + text[done:]


def moved(path: str, old: Path, new: Path) -> Path | None:
    """The place in `new` of an absolute path that leads into `old`, by whatever symlinks."""
    if not path.startswith("/") or path.startswith("//"):
        return None
    for spelling in (Path(os.path.normpath(path)), Path(os.path.realpath(path))):
        if spelling.is_relative_to(old):
            return new / spelling.relative_to(old)
    return None


def _start(text: str, earliest: int, name: re.Match[str], folder: Path) -> int | None:
    starts = [slash.start() for slash in _START.finditer(text, earliest, name.start() + 2)]
    plain = name.end() - len(str(folder))
    if plain in starts and text.startswith(str(folder), plain):
        return plain
    for start in reversed(starts):
        spelling = text[start : name.end()]
        if "\n" in spelling or "\0" in spelling:
            return None
        if os.path.realpath(spelling) == os.path.realpath(folder):
            return start
    return None


def _names_a_sibling(text: str, position: int, folder: Path) -> bool:
    """Only the disk can tell the folder `project copy` from `project` and the next word."""
    following = text[position + len(folder.name) :][:1]
    if following in ("", "/", "\n", '"') or not os.access(folder.parent, os.R_OK):
        return False
    longer = (name for name in os.listdir(folder.parent) if len(name) > len(folder.name))
    return any(text.startswith(name, position) for name in longer)
