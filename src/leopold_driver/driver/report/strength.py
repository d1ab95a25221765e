"""How strong an item's evidence is. Pure."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from leopold_driver.driver.journal.trail import Trail
from leopold_driver.driver.journal.values import Outcome
from leopold_driver.driver.report.status import ItemStatus
from leopold_driver.driver.states import State
from leopold_driver.text import listed


class Grade(IntEnum):
    BROKEN = 0
    NONE = 1
    WEAK = 2
    FAIR = 3
    STRONG = 4


@dataclass(frozen=True)
class Strength:
    grade: Grade
    grounds: str
    reservations: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.grade.name.lower()

    @property
    def rank(self) -> tuple[int, int]:
        """Sorts the weakest first."""
        return self.grade, -len(self.reservations)

    def __str__(self) -> str:
        return f"{self.name}: {'; '.join((self.grounds, *self.reservations))}"


def strength_of(item: ItemStatus, trail: Trail, outcomes: Sequence[Outcome]) -> Strength:
    if item.broken:
        return Strength(Grade.BROKEN, f"its work broke {quoted(item.broken)}, and is still landed")
    if item.state is State.UNVERIFIED:
        return Strength(Grade.NONE, "no check vouches for it")
    if item.state is not State.VERIFIED:
        return Strength(Grade.NONE, "it has not earned a tick")
    lapsed = [one for one in outcomes if not one.check.passed and one.check.command in trail.last.checks]
    if lapsed:
        grounds = f"{quoted(one.check.command for one in lapsed)} passed then, and fails on the final code"
        if any(outcome.blocks for outcome in lapsed):
            return Strength(Grade.BROKEN, grounds)
        return Strength(Grade.WEAK, grounds)
    grade, grounds = _by_proof(item.proof)
    reservations = list(_reservations(item, trail))
    if reservations:
        grade = max(Grade.WEAK, Grade(grade - 1))
    # With `review: off` this is so of nearly every item, so it only orders those of one grade.
    if trail.last.review is None:
        reservations.append("no reviewer read it")
    return Strength(grade, grounds, tuple(reservations))


def quoted(commands: Iterable[str]) -> str:
    return listed([f"`{command}`" for command in commands])


def _by_proof(verdict: str | None) -> tuple[Grade, str]:
    if verdict == "red_to_green":
        return Grade.STRONG, "its checks fail without the change and pass with it"
    if verdict == "always_green":
        return Grade.WEAK, "its checks pass without the change too"
    return Grade.FAIR, "its checks pass, but were not shown to fail without the change"


def _reservations(item: ItemStatus, trail: Trail) -> Iterator[str]:
    if trail.proof and trail.proof is trail.earlier_proof:
        yield "that was shown before its last change"
    if item.flaky:
        yield "a check was flaky"
    if trail.last.blind:
        yield "a check did not see its code"
    if trail.last.flags:
        yield "it has flagged edits"
