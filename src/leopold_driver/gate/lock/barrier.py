"""What stands between a process and the owner's git and files."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from leopold_driver.gate.lock.kernel import Mount
from leopold_driver.gate.lock.layers import Layer
from leopold_driver.gate.lock.repositories import Repository


@dataclass(frozen=True)
class Barrier:
    """How to start a process so that it cannot change git. `repositories` are those that it works in."""

    wrapper: tuple[str, ...]
    env: Mapping[str, str]
    unset: tuple[str, ...]
    mounts: tuple[Mount, ...] = field(repr=False)
    repositories: tuple[Repository, ...] = field(repr=False)
    # As `wrapper`, but with the files of Claude Code's own login in sight.
    agent_wrapper: tuple[str, ...] = ()
    # Goes in front of each command that Claude Code starts, to hide those too. It may be empty.
    shell_wrapper: tuple[str, ...] = ()
    # For the owner's own commands, such as set-up: git is locked, and their credentials and home are theirs.
    owner_wrapper: tuple[str, ...] = ()
    layer: Layer | None = field(default=None, repr=False)

    def advice(self, output: str) -> str:
        """What to set, if a failed command's output shows that the kernel layer stopped it. Else nothing."""
        if self.layer is None:
            return ""
        return self.layer.advice(output)
