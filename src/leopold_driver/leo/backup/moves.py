"""Old paths in a text, and the new ones that take their place."""

import re
from collections.abc import Mapping
from pathlib import Path

from leopold_driver.leo.backup.manifest import Manifest
from leopold_driver.leo.backup.places import Places

_HOMES = ("~", "$HOME", "${HOME}")
_FILE_RULES = ("Read(", "Edit(", "Write(")
_SHELL_SYNTAX = re.compile(r"[^\w/.+@,:=-]")


class Moves:
    """A path counts only whole: /home/ann is not in /home/anna, /home/ann.old or /mnt/home/ann."""

    def __init__(self, moves: Mapping[str, str]) -> None:
        self._moves = moves
        old = "|".join(map(re.escape, sorted(moves, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"(?<![\w.~}}])(?<!\w-)(?:{old})(?![\w@+-]|\.\w)")

    @classmethod
    def between(cls, record: Manifest, places: Places) -> "Moves":
        moved = dict.fromkeys(record.claude, places.claude)
        for member, spellings in record.origins.items():
            moved |= dict.fromkeys(spellings, places.of(member))
        moved |= dict.fromkeys(record.home, Path.home())
        moves = {}
        for old, new in moved.items():
            if old.startswith("/") and old.strip("/"):
                moves[old] = str(new)
                moves |= _from_home(Path(old), Path(record.home[0]), new)
        return cls(moves)

    def mend(self, text: str) -> str:
        return self._pattern.sub(self._new, text)

    @property
    def need_quotes(self) -> bool:
        """Whether a new path must be quoted in a shell, and its old one need not be."""
        absolute = [(old, new) for old, new in self._moves.items() if old.startswith("/")]
        return any(_SHELL_SYNTAX.search(new) and not _SHELL_SYNTAX.search(old) for old, new in absolute)

    def _new(self, found: re.Match[str]) -> str:
        new = self._moves[found[0]]
        is_rule = found[0].startswith("~") and found.string.endswith(_FILE_RULES, 0, found.start())
        # In a tool's rule, an absolute path has two slashes.
        if is_rule and new.startswith("/"):
            return f"/{new}"
        return new


def _from_home(old: Path, old_home: Path, new: Path) -> dict[str, str]:
    if old_home not in old.parents:
        return {}
    below = old.relative_to(old_home)
    if Path.home() not in new.parents:
        return {f"{home}/{below}": str(new) for home in _HOMES}
    return {f"{home}/{below}": f"{home}/{new.relative_to(Path.home())}" for home in _HOMES}
