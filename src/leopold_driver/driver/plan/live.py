"""The plan during a drive: the owner's edits count, but the ticks are the driver's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio
from anyio import to_thread

from leopold_driver.brief import Decision, Item, Plan, append_decision, read_decisions
from leopold_driver.driver.journal.records import BoxesAdded, BoxesReopened, BoxesRestored
from leopold_driver.driver.plan.edits import shuffled_twins, unearned_ticks, with_terms
from leopold_driver.driver.plan.kept_ticks import with_kept_ticks
from leopold_driver.driver.plan.schedule import item_states
from leopold_driver.driver.states import TICKED, State, Stop, StopReason
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import BriefError
from leopold_driver.text import listed, one_line


class LivePlan:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._at_start = ledger.brief.plan
        self._first_seen: dict[str, Item] = {}
        self._said: set[str] = set()
        self._has_kept_ticks = True
        self.plan = ledger.brief.plan

    @property
    def states(self) -> dict[str, State]:
        return item_states(self.plan, self._ledger.history)

    @property
    def all_ticked(self) -> bool:
        return TICKED.issuperset(self.states.values())

    @property
    def passed_over(self) -> set[str]:
        """The items that `--only` leaves out."""
        only = self._ledger.brief.only
        if not only:
            return set()
        return {item.key for item in self.plan.items}.difference(only)

    @property
    def pending(self) -> list[Item]:
        states = self.states
        return [item for item in self.plan.items if states[item.key] is State.PENDING]

    def unfinished_boxes(self) -> tuple[str, ...]:
        states = self.states
        unfinished = [item for item in self.plan.items if states[item.key] not in TICKED]
        keys = {key for item in unfinished for key in (item.key, *item.inner)}
        return tuple(box.key for box in self.plan.boxes if box.key in keys and not box.ticked)

    async def read_before_drive(self, *, starts_over: bool = False) -> None:
        """Between two drives the owner may tick boxes, unless the first was killed and so never looked."""
        self._has_kept_ticks = not starts_over
        plan = await self._read()
        if self._ledger.history.stop_reason is None:
            plan = await self._without_unearned_ticks(plan)
        self._has_kept_ticks = True
        self._take(plan)

    async def refresh(self) -> None:
        """Read the file again, and reopen each box that the driver did not tick."""
        history = self._ledger.history
        plan = await self._without_unearned_ticks(await self._read())
        for item in self.plan.items:
            if item.key in history.unearned and not plan.find(item.key):
                self._say_once(f"This open item was reworded or left the plan during the run: {item.text}")
        if added := tuple(box.key for box in plan.boxes if not box.ticked and self._is_new(box, plan)):
            self._ledger.record(BoxesAdded(added))
        self._take(plan)

    async def restore_marks(self) -> None:
        """Put back the ticks and decisions that a checkout or a stash has taken out of the brief."""
        brief, states = self._ledger.brief, self.states
        if not self._ledger.has_plan:
            return
        lost = [item for item in self.plan.items if states[item.key] in TICKED and not item.ticked]
        if lost:
            numbers = listed([str(item.number) for item in lost])
            message = (
                f"Ticked item {numbers} again: the journal has it finished. `leopold undo` reopens an item."
            )
            boxes = tuple(key for item in lost for key in (item.key, *item.inner))
            await self._ledger.enact(BoxesRestored(message, boxes))
            await self.refresh()
        if decisions := self._ledger.history.decisions:
            async with self._ledger.one_at_a_time:
                await to_thread.run_sync(_log_missing, brief.decisions_path, list(decisions))

    def _is_new(self, box: Item, plan: Plan) -> bool:
        history = self._ledger.history
        if box.key in history.unearned:
            return False
        holder = plan.numbered(box.number) or box
        return box.key not in history.known_boxes or history.items[holder.key].state not in TICKED

    async def _without_unearned_ticks(self, plan: Plan) -> Plan:
        unearned = self._ledger.history.unearned
        if text := shuffled_twins(self.plan, plan, unearned):
            self.plan, self._at_start, self._first_seen = plan, plan, {}
            raise Stop(
                StopReason.NEEDS_OWNER,
                f'Several boxes say "{one_line(text, 80)}", and one was added or removed during the run,'
                " so it is no longer sure which is which. Look at their ticks, then drive again.",
            )
        boxes = unearned_ticks(self.plan, plan, unearned)
        if not boxes or not self._ledger.has_plan:
            return plan
        numbers = listed([str(box.number) for box in boxes])
        message = f"Reopened box {numbers} of the plan: during a run only the driver ticks."
        await self._ledger.enact(BoxesReopened(message, tuple(box.key for box in boxes)))
        return await self._read()

    async def _read(self) -> Plan:
        # Read in the middle of another job's tick, the file would seem to disagree with the journal.
        async with self._ledger.one_at_a_time:
            try:
                return await to_thread.run_sync(self._read_file)
            except BriefError:
                # An editor may be half-way through saving.
                await anyio.sleep(0.5)
                return await to_thread.run_sync(self._read_file)

    def _read_file(self) -> Plan:
        if not self._ledger.has_plan:
            return self.plan
        plan = self._ledger.plan_file.read()
        if not self._has_kept_ticks:
            return plan
        return with_kept_ticks(plan, self._ledger.history)

    def _take(self, plan: Plan) -> None:
        boxes = tuple(box if box.ticked else self._on_its_terms(box) for box in plan.boxes)
        self.plan = replace(plan, boxes=boxes)

    def _on_its_terms(self, box: Item) -> Item:
        termed = with_terms(box, self._first_seen.setdefault(box.key, box), self._at_start.find(box.key))
        progress = self._ledger.history.items.get(box.key)
        if termed.checks != box.checks:
            self._say_once(f"A check was taken from this item, and counts until the next drive: {box.text}")
        if progress and progress.state is State.RUNNING and not set(progress.checks).issuperset(box.checks):
            self._say_once(f"A check was added to this item after it had started, and is not run: {box.text}")
        return termed

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._ledger.notice(message)


def _log_missing(path: Path, decisions: Sequence[Decision]) -> None:
    logged = {decision.number for decision in read_decisions(path)}
    for decision in decisions:
        if decision.number not in logged:
            append_decision(path, decision)
