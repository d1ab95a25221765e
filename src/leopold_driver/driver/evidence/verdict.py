"""What an item's results earn. Pure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from leopold_driver.driver.journal.values import Check, Flag
from leopold_driver.driver.states import State


@dataclass(frozen=True)
class Earned:
    """What these checks of this snapshot earn, if no reviewer objects."""

    state: State
    why: str
    tree: str
    checks: tuple[Check, ...]
    # The commands whose pass counts for nothing, since they did not see the work.
    blind: tuple[str, ...] = ()

    @property
    def green(self) -> tuple[str, ...]:
        return tuple(
            check.command for check in self.checks if check.passed and check.command not in self.blind
        )


def excused_commands(red: Collection[str], own: Collection[str]) -> set[str]:
    """An item that names a red command as its own check has taken it on."""
    return set(red).difference(own)


def earned_by(tree: str, checks: Sequence[Check], excused: Collection[str]) -> Earned | None:
    """None if the results fail the attempt."""
    if not checks:
        return Earned(State.UNVERIFIED, "the brief has no check for it", tree, ())
    failed = {check.command for check in checks if not check.passed}
    if not failed:
        return Earned(State.VERIFIED, "", tree, tuple(checks))
    if failed.issubset(excused):
        return Earned(
            State.PENDING, f"{failures(checks)}, as it has since before the run", tree, tuple(checks)
        )
    return None


def discounting(earned: Earned, blind: Sequence[str]) -> Earned:
    """What is left of it without the passes of these commands."""
    earned = replace(earned, blind=tuple(blind))
    if earned.state is State.VERIFIED and not earned.green:
        return replace(earned, state=State.UNVERIFIED, why="none of its checks saw its code")
    return earned


def needs_review(*, always: bool, flags: Sequence[Flag], changed_files: bool, in_doubt: bool) -> bool:
    """Green checks prove nothing of an item that changed no file, or that may have changed the checks."""
    return always or bool(flags) or not changed_files or in_doubt


def failures(checks: Sequence[Check]) -> str:
    return "; ".join(f"`{check.command}` failed ({check.result})" for check in checks if not check.passed)
