"""The surroundings that a child process is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Confinement:
    wrapper: tuple[str, ...] = ()
    """Put in front of the command, such as `bwrap ... --`."""

    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables to set. They may hold secrets, so they travel in the environment alone."""

    unset: tuple[str, ...] = ()
    """Patterns of inherited variables to drop, such as `TELEGRAM_*`."""

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        kept = {
            name: value
            for name, value in inherited.items()
            if not any(fnmatchcase(name, pattern) for pattern in self.unset)
        }
        return {**kept, **self.env}
