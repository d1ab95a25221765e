"""The kernel layer's interface, and which variant this system has."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.gate.lock import bubblewrap, seatbelt
from leopold_driver.gate.lock.kernel import Mount


@dataclass(frozen=True)
class Layer:
    name: str
    # Whether it can show one folder in another's place. If not, each mount's source is its target.
    mounts_copy: bool
    # What goes in front of a command. The mounts come outermost first.
    wrapper: Callable[[Iterable[Mount]], tuple[str, ...]]
    # None if a probe shows that it works; else why not, and what to do about it.
    obstacle: Callable[[], str | None]
    # What to set, if a failed command's output shows that the layer stopped it.
    advice: Callable[[str], str]
    # A second wrapper, for use behind the first in this workspace. Empty if the layer cannot nest.
    inner_wrapper: Callable[[Sequence[Mount], Path], tuple[str, ...]] = lambda mounts, workspace: ()


BUBBLEWRAP = Layer(
    "bubblewrap", True, bubblewrap.wrapper, bubblewrap.obstacle, bubblewrap.advice, bubblewrap.inner_wrapper
)
SEATBELT = Layer("Seatbelt", False, seatbelt.wrapper, seatbelt.obstacle, seatbelt.advice)


def system_layer() -> Layer:
    return SEATBELT if sys.platform == "darwin" else BUBBLEWRAP


def kernel_obstacle() -> str | None:
    return system_layer().obstacle()
