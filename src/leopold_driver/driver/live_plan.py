"""The plan during a drive: the owner's edits count, but an item's terms and the ticks are the driver's."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import anyio

from leopold_driver.brief import Item, Plan
from leopold_driver.driver.events import Kind
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.schedule import item_states
from leopold_driver.driver.states import TICKED, State, Stop, StopReason
from leopold_driver.errors import BriefError
from leopold_driver.text import one_line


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


def shuffled_twins(before: Plan, after: Plan, unearned: set[str]) -> str | None:
    """The text of boxes that are told apart only by their order, if that order is no longer what it was."""

    def twins(plan: Plan, is_open: Callable[[Item], bool]) -> dict[str, list[object]]:
        found: dict[str, list[object]] = defaultdict(list)
        for box in plan.boxes:
            found[box.text].append((box.headings, box.body.partition("\n")[2].lower(), is_open(box)))
        return found

    if len(before.boxes) == len(after.boxes):
        return None
    old, new = twins(before, lambda box: box.key in unearned), twins(after, lambda box: not box.ticked)
    for text, were in old.items():
        are = new.get(text, [])
        if len(were) != len(are) and any(was != now for was, now in zip(were, are, strict=False)):
            return text
    return None


class LivePlan:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._terms: dict[str, Item] = {}
        self._said: set[str] = set()
        self.plan = ledger.brief.plan

    @property
    def states(self) -> dict[str, State]:
        return item_states(self.plan, self._ledger.history)

    @property
    def all_ticked(self) -> bool:
        return TICKED.issuperset(self.states.values())

    async def refresh(self, *, distrust_ticks: bool = True) -> None:
        """Read the file again, and reopen each box that the driver did not tick."""
        unearned = self._ledger.history.unearned
        plan = await self._read()
        if distrust_ticks and (text := shuffled_twins(self.plan, plan, unearned)):
            self.plan, self._terms = plan, {}
            raise Stop(
                StopReason.NEEDS_OWNER,
                f'Several boxes say "{one_line(text, 80)}", and one was added or removed during the run,'
                " so it is no longer sure which is which. Look at their ticks, then drive again.",
            )
        if distrust_ticks and (boxes := unearned_ticks(self.plan, plan, unearned)):
            await self._ledger.enact(
                Kind.BOXES_REOPENED,
                untick=[box.key for box in boxes],
                message=f"Reopened box {', '.join(str(box.number) for box in boxes)} of the plan:"
                " during a run only the driver ticks.",
            )
            plan = await self._read()
        for item in self.plan.items:
            if item.key in unearned and not plan.find(item.key):
                self._say_once(f"This open item was reworded or left the plan during the run: {item.text}")
        unearned.update(box.key for box in plan.boxes if not box.ticked)
        self.plan = Plan(tuple(map(self._on_fixed_terms, plan.boxes)))

    async def _read(self) -> Plan:
        read = self._ledger.plan_file.read
        # Read in the middle of another job's tick, the file would seem to disagree with the journal.
        async with self._ledger.one_at_a_time:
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
        if (first.checks, first.after) == (box.checks, box.after):
            return box
        if first.checks != box.checks:
            self._say_once(
                f"The checks of this item were edited, which counts from the next drive: {box.text}"
            )
        return replace(box, checks=first.checks, after=first.after)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._ledger.notice(message)
