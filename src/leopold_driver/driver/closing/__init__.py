"""The end of the night: the work is checked and reviewed as a whole, and the run gets its verdict."""

from collections.abc import Sequence

from leopold_driver.brief import Item, Plan
from leopold_driver.brief.plan import CHECKLIST
from leopold_driver.driver.closing.checks import NightChecks
from leopold_driver.driver.closing.review import review_the_whole
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import TICKED, Stop, StopReason
from leopold_driver.processes.task_group import plain_task_group
from leopold_driver.text import counted, listed

# Each round runs every check again, so a bound on them keeps the cost linear in the number of items.
_MOST_ROUNDS = 3


class Closing:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._history = run.ledger.history
        self._checks = NightChecks(run)
        self._rounds = 0

    async def has_sent_work_back(self) -> bool:
        """Call it when no item is left to start. If it says yes, there are some to work on again."""
        landings = _tonights(self._history)
        if not landings:
            return False
        self._rounds += 1
        async with plain_task_group() as tasks:
            # They are seldom needed again, and each holds memory that the checks can use.
            tasks.start_soon(self._run.conversations.pool.close)
            has_sent_back = await self._checks.run(landings)
        return has_sent_back and self._rounds < _MOST_ROUNDS

    async def verdict(self) -> Stop:
        run, history = self._run, self._history
        states = run.plan.states
        left = [item for item in run.plan.plan.items if states[item.key] not in TICKED]
        if failing := [f"`{outcome.check.command}`" for outcome in history.outcomes if outcome.blocks]:
            return Stop(StopReason.NEEDS_OWNER, f"On the night's final code, {listed(failing)} fails.")
        landings = _tonights(history)
        if landings and run.ledger.brief.guardrails.final_review and all(item.human for item in left):
            final = await review_the_whole(run, landings)
            if not final.criteria:
                return Stop(
                    StopReason.NEEDS_OWNER, "The final reviewer gave no verdict. Drive again for one."
                )
            if final.unmet:
                return Stop(
                    StopReason.NEEDS_OWNER,
                    f"The final review finds {counted(len(final.unmet), 'part')} of the mission unmet. Add"
                    " items for that and drive again, or accept the work with `--final-review off`.",
                )
        if left and run.ledger.brief.only:
            return _verdict_on_some(run.plan.plan, run.ledger.brief.only, left)
        if left:
            return Stop(StopReason.NEEDS_OWNER, "All that could be done without you is done.")
        if run.plan.plan.format != CHECKLIST:
            return Stop(StopReason.FINISHED, "Every item is done.")
        return Stop(StopReason.FINISHED, "Every box is ticked.")


def _verdict_on_some(plan: Plan, only: Sequence[str], left: Sequence[Item]) -> Stop:
    if not all(map(plan.find, only)):
        return Stop(StopReason.NEEDS_OWNER, "An item that --only picked was reworded or removed. Pick again.")
    if any(item.key in only for item in left):
        return Stop(
            StopReason.NEEDS_OWNER,
            "Of the items that --only picked, all that could be done without you is done. Driving again keeps"
            " to them, unless you give `--only all`.",
        )
    return Stop(
        StopReason.FINISHED,
        f"What --only picked is done. The plan has {counted(len(left), 'item')} left; drive again to go on.",
    )


def _tonights(history: History) -> list[Landing]:
    """The run's work that stands, oldest first, unless a drive has already finished with all of it."""
    if not history.has_unchecked_work:
        return []
    return history.standing_work()
