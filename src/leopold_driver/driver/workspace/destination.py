"""What work starts from and lands on: the checkout, or a branch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from leopold_driver.brief import Item, Plan
from leopold_driver.driver.endings import Setback
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import BranchStarted, ItemReopened
from leopold_driver.driver.journal.values import NewCommit, Work
from leopold_driver.driver.workspace.head import Head
from leopold_driver.driver.workspace.new_commit import Draft
from leopold_driver.driver.workspace.snapshots import Snapshots


class Destination(ABC):
    # Empty for the checkout, where commands can run and unsnapshotted files can go.
    branch = ""

    @abstractmethod
    async def look(self, since: str | None = None) -> str:
        """A snapshot of its files as they are."""

    @abstractmethod
    def look_around(self, neighbours: Snapshots) -> str:
        """Its files outside the workspace. `neighbours` takes the checkout's. It blocks."""

    @abstractmethod
    async def require_ready(self) -> None:
        """Stop the drive if nothing can land now."""

    @abstractmethod
    async def deliver(self, item: Item, work: Work) -> list[str]:
        """Take the work, or name what is no longer as in its base. Then none of it is taken."""

    @abstractmethod
    def parent(self) -> str:
        """The commit that the next one would follow. It blocks."""

    @abstractmethod
    async def undoing(self, record: ItemReopened, work: Work, landing: Landing) -> ItemReopened:
        """The record, with what makes this change, which takes the landing out."""

    def opening(self, plan: Plan, *, new_run: bool) -> BranchStarted | None:
        """What to record before the run's first item. It blocks, and may raise to refuse the drive."""
        return None

    def notices(self) -> list[str]:
        """What the owner should know as a drive starts. It blocks."""
        return []

    def heads(self) -> Mapping[Path, Head]:
        """Where HEAD is to be in a copy's repositories, by the original's root, if not as in the checkout."""
        return {}

    def objection(self, work: Work, too_large: Sequence[str]) -> Setback | None:
        """Why this work could never land here. It blocks."""
        return None

    async def seal(self, work: Work, draft: Draft | None) -> NewCommit | None:
        """Make the delivered work's commit, if it is to have one now."""
        return None

    async def take_back(self) -> None:  # noqa: B027
        """Take out work that was delivered for an item that has not landed."""

    async def has_lost(self, work: Work) -> list[str]:
        """The files that no longer hold this delivered work."""
        return []
