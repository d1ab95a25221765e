"""The plan during a drive: the owner's edits count, but an item's terms and the ticks are the driver's."""

from dataclasses import replace
from functools import partial

import anyio

from leopold_driver.brief import Item, Plan, read_plan
from leopold_driver.driver.events import Kind
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.schedule import item_states
from leopold_driver.driver.states import TICKED, State
from leopold_driver.errors import BriefError


def unearned_ticks(before: Plan, after: Plan, unearned: set[str]) -> list[Item]:
    """Boxes that someone else has ticked, one that was reworded in the same stroke among them."""
    gone = unearned - {box.key for box in after.boxes}
    known = {box.key for box in before.boxes}
    vacated = {box.number for box in before.boxes if box.key in gone}
    return [
        box
        for box in after.boxes
        if box.ticked
        and not box.human
        and (box.key in unearned or (box.key not in known and box.number in vacated))
    ]


class LivePlan:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._terms: dict[str, Item] = {}
        self.plan = ledger.brief.plan

    @property
    def states(self) -> dict[str, State]:
        return item_states(self.plan, self._ledger.history)

    @property
    def all_ticked(self) -> bool:
        return TICKED.issuperset(self.states.values())

    async def refresh(self, *, distrust_ticks: bool = True) -> None:
        """Read the file again, and reopen each box that the driver did not tick."""
        plan = await self._read()
        history = self._ledger.history
        if distrust_ticks and (boxes := unearned_ticks(self.plan, plan, history.unearned)):
            await self._ledger.enact(
                Kind.BOXES_REOPENED,
                untick=[box.key for box in boxes],
                message=f"Reopened box {', '.join(str(box.number) for box in boxes)} of the plan:"
                " during a run only the driver ticks.",
            )
            plan = await self._read()
        history.unearned.update(box.key for box in plan.boxes if not box.ticked)
        self.plan = Plan(tuple(map(self._on_fixed_terms, plan.boxes)))

    async def _read(self) -> Plan:
        path = self._ledger.brief.plan_path
        read = partial(read_plan, path, strict=False)
        try:
            return await anyio.to_thread.run_sync(read)
        except BriefError:
            # An editor may be half-way through saving.
            await anyio.sleep(0.5)
            return await anyio.to_thread.run_sync(read)

    def _on_fixed_terms(self, box: Item) -> Item:
        if box.ticked:
            return box
        first = self._terms.setdefault(box.key, box)
        return replace(box, checks=first.checks, after=first.after, tool=first.tool, human=first.human)
