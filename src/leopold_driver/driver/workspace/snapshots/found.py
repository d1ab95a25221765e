"""What a walk of the workspace is given, and what it finds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from leopold_driver.driver.workspace.snapshots.entries import Fingerprint, Tree
from leopold_driver.driver.workspace.snapshots.left_out import LeftOut
from leopold_driver.driver.workspace.snapshots.listing import Lister, Listing
from leopold_driver.driver.workspace.snapshots.rules import Rules
from leopold_driver.driver.workspace.snapshots.surroundings import Surroundings


class Size(NamedTuple):
    bytes: int = 0
    files: int = 0

    def plus(self, other: "Size") -> "Size":
        return Size(self.bytes + other.bytes, self.files + other.files)

    def exceeds(self, limit: "Size") -> bool:
        return self.bytes > limit.bytes or self.files > limit.files


@dataclass(frozen=True)
class Scope:
    """What is settled before a walk. What `held` has stays in, and what `before` left out stays out."""

    rules: Rules
    lister: Lister
    excluded: Mapping[str, set[str]]
    held: Tree
    before: Surroundings
    #: Ignored paths that are held whatever their size, and the folders on the way to them.
    included: Collection[str] = ()

    def on_disk(self, path: str) -> str:
        return f"{self.rules.workspace}/{path}"


class Candidate(NamedTuple):
    """A new ignored path. `top` is the outermost ignored folder around it, or else the path itself."""

    path: str
    seen: Fingerprint
    top: str


@dataclass
class Found:
    files: dict[str, Listing] = field(default_factory=dict)
    ignored: dict[str, set[str]] = field(default_factory=dict)
    folders: Listing = field(default_factory=dict)
    empty_folders: set[str] = field(default_factory=set)
    repositories: set[str] = field(default_factory=set)
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    candidates: list[Candidate] = field(default_factory=list)

    def add(self, other: "Found") -> None:
        for folder, files in other.files.items():
            self.files.setdefault(folder, {}).update(files)
        for folder, names in other.ignored.items():
            self.ignored.setdefault(folder, set()).update(names)
        self.folders |= other.folders
        self.empty_folders |= other.empty_folders
        self.repositories |= other.repositories
        self.left_out |= other.left_out
        self.candidates += other.candidates
