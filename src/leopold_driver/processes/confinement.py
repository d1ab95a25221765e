"""The surroundings that a child process is given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from glob import escape
from typing import Self


@dataclass(frozen=True)
class Confinement:
    wrapper: tuple[str, ...] = ()
    """Put in front of the command, such as `bwrap ... --`."""

    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables to set. They may hold secrets, so they travel in the environment alone."""

    unset: tuple[str, ...] = ()
    """Patterns of inherited variables to drop, such as `TELEGRAM_*`."""

    pinned: Mapping[str, str] = field(default_factory=dict)
    """Those of `env` that Claude Code's settings files must not change. They go on its command line."""

    def without(self, names: Iterable[str]) -> Self:
        """With these variables neither inherited nor set."""
        dropped = list(names)
        env = {name: value for name, value in self.env.items() if name not in dropped}
        return replace(self, env=env, unset=(*self.unset, *map(escape, dropped)))

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        kept = {
            name: value
            for name, value in inherited.items()
            if not any(fnmatchcase(name, pattern) for pattern in self.unset)
        }
        return {**kept, **self.env}
