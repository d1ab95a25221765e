"""The surroundings that a child process is given."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import translate
from functools import lru_cache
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
        if not self.unset:
            return {**inherited, **self.env}
        dropped = _any_of(self.unset)
        kept = {name: value for name, value in inherited.items() if not dropped.match(name)}
        return {**kept, **self.env}


@lru_cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))
