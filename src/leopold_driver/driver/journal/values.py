"""The values that records carry."""

from typing import Literal

from msgspec import Struct

from leopold_driver.brief import Decision


class Work(Struct, frozen=True):
    """A change to the workspace's files, as the snapshots before and after it."""

    base: str
    tree: str


class Check(Struct, frozen=True):
    command: str
    passed: bool
    result: str
    output: str = ""
    seconds: float = 0.0
    # Whether it passed only when it was run once more.
    flaky: bool = False

    @property
    def timed_out(self) -> bool:
        return self.result.startswith("timed out")


class Proof(Struct, frozen=True):
    """What an item's checks did on the code from before it, with its tests laid over that."""

    # None if that tells nothing.
    verdict: Literal["red_to_green", "always_green"] | None
    # A sentence, for the owner and the reviewer.
    why: str
    # Those that failed there, with their output.
    red: tuple[Check, ...] = ()


class Outcome(Struct, frozen=True):
    """A command's result on the night's final code."""

    check: Check
    # The items whose own check it is. With none, it is a final check.
    items: tuple[int, ...] = ()
    # If it failed: since when, and what the owner can do.
    why: str = ""
    # Whether it keeps the run from finishing.
    blocks: bool = False


class Goal(Struct, frozen=True):
    """The results of a @repeat item's own checks on a snapshot."""

    tree: str
    checks: tuple[Check, ...]


class Round(Struct, frozen=True):
    """One finished round of a @repeat item."""

    number: int
    summary: str
    # None if the round was not kept.
    goal: Goal | None = None
    # Why it was not kept, or did not help. Empty if it helped.
    why: str = ""


class Criterion(Struct, frozen=True):
    criterion: str
    met: bool
    evidence: str


class Flag(Struct, frozen=True):
    """A part of an item's change that the reviewer and the owner must be shown."""

    path: str
    why: str
    hunks: str = ""


class Claim(Struct, frozen=True):
    """The worker says that it is done. Nothing has been checked yet."""

    summary: str
    notes: str
    tree: str
    # The fingerprint of the item that it speaks of.
    terms: str
    # Whether `tree` holds all of the work, so that the claim can outlive its copy.
    whole: bool = True
    commit_message: str = ""
    # Its word that the item changes no behaviour, so that no test could fail without it.
    refactoring: bool = False
    # The number of the last of the owner's guidance that the worker had been given.
    heard: int = 0


class NewCommit(Struct, frozen=True):
    """A commit that has been made, and the branch that is to go forwards to it."""

    branch: str
    # Empty if the branch is to be made.
    parent: str
    sha: str


class Edits(Struct, frozen=True):
    """What a record asks to be done to the owner's files. Doing it twice is harmless."""

    move: Work | None = None
    tick: tuple[str, ...] = ()
    untick: tuple[str, ...] = ()
    decision: Decision | None = None
    advance: NewCommit | None = None
