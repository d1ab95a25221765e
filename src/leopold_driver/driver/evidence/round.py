"""The checks of one round of a @repeat item, whose own checks may go on failing."""

from collections.abc import Sequence

from leopold_driver.driver.endings import Setback
from leopold_driver.driver.evidence.checks import for_journal
from leopold_driver.driver.evidence.examination import Examination
from leopold_driver.driver.evidence.verdict import Earned
from leopold_driver.driver.journal.activity import Checking
from leopold_driver.driver.journal.values import Check, Goal
from leopold_driver.driver.states import State


class RoundExamination(Examination):
    """Work that falls short of the goal, and of nothing else, earns the state open: it lands unticked."""

    async def goal_at_start(self) -> Goal:
        """Call it before the worker begins."""
        place, progress, known = self._place, self._progress, self._progress.goal
        is_resumed = progress.start != progress.base
        is_of_these_checks = known and tuple(check.command for check in known.checks) == self._item.checks
        if known and is_of_these_checks and (known.tree == progress.base or is_resumed):
            return known
        checks = []
        for command in self._item.checks:
            self._ledger.tell(Checking(f"{command} (before the round)"), self._item)
            check = await place.run(command, self._ledger.brief.guardrails.check_timeout)
            checks.append(for_journal(check, place))
        await place.put_back_outside()
        await self._note_what_checks_wrote(progress.start, await place.snapshot(progress.base))
        return Goal(progress.start, tuple(checks))

    async def is_idle(self, earned: Earned) -> bool:
        """Whether the round has neither met the goal nor changed a file."""
        if earned.state is not State.OPEN or self._progress.left_edits or self._progress.broken:
            return False
        changes = await self._changes(self._progress.base, earned.tree)
        return all(change.ignored or change.path in self._written_by_checks for change in changes)

    def _excused(self) -> set[str]:
        """A check that passed before the round must go on passing, and so must one that it is to mend."""
        before = self._progress.goal.checks if self._progress.goal else ()
        unmet = {check.command for check in before if not check.passed}
        return super()._excused() | unmet.difference(self._progress.broken)

    def _weigh(self, tree: str, checks: Sequence[Check], skill: str | None) -> Earned | Setback:
        earned = super()._weigh(tree, checks, skill)
        is_met = all(check.passed for check in checks if check.command in self._item.checks)
        if isinstance(earned, Setback) or is_met:
            return earned
        return Earned(
            State.OPEN, "its rounds so far are kept, and its goal is not met yet", tree, earned.checks
        )
