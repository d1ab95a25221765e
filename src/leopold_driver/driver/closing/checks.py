"""Every ticked item's checks, and the final checks, on the final code. Whoever broke one gets it back."""

import posixpath
import re
from collections.abc import Sequence
from functools import partial

from anyio import to_thread

from leopold_driver.driver.evidence.blame import Nobody, blame
from leopold_driver.driver.evidence.checks import for_journal, run_twice_if_red
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import NightChecked, SentBack
from leopold_driver.driver.journal.values import Check, Outcome
from leopold_driver.driver.paths import is_manifest, is_test_set_up
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import TICKED
from leopold_driver.driver.workspace.place import Place
from leopold_driver.driver.workspace.snapshots.entries import within
from leopold_driver.prompts import render
from leopold_driver.text import listed

_IF_MOMENTARY = "If it was only meant to be true at its moment, take it out of the brief and drive again."
_NO_CULPRIT = {
    Nobody.NOT_THE_CODE: "It now fails even on the code on which it passed, so it rests on something else,"
    f" such as git's state, the time or an installed package. {_IF_MOMENTARY}",
    Nobody.OUTSIDE: "No item broke it: an outside change did, or an undo. Mend it and drive again.",
}
_RED_BEFORE = "It fails on the code from before the night too"
_AUTHORS_TRIED = 3
_IN_PLACE = f"With in_place there is no copy in which to find what broke it. {_IF_MOMENTARY}"


class NightChecks:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._ledger = run.ledger
        # By snapshot and command, so that none runs twice on the same code.
        self._results: dict[tuple[str, str], Check] = {}
        self._shown = ""

    async def run(self, landings: Sequence[Landing]) -> bool:
        """Returns whether an item was sent back."""
        commands, places = self._commands(), self._run.places
        outcomes = []
        culprits: dict[str, list[Outcome]] = {}
        due = await self._not_yet_seen_green(commands, landings[-1])
        if due:
            async with places.scratch() as place:
                final = self._shown = await places.refresh(place)
                results = [await self._result(place, command, final) for command in due]
                for check in results:
                    outcome, culprit = await self._explain(place, check, commands[check.command], landings)
                    outcomes.append(outcome)
                    if culprit:
                        culprits.setdefault(culprit.key, []).append(outcome)
        if outcomes or self._ledger.history.outcomes:
            self._ledger.record(NightChecked(tuple(outcomes)))
        sent = [await self._send_back(key, broken) for key, broken in culprits.items()]
        await self._run.plan.refresh()
        return any(sent)

    def _commands(self) -> dict[str, tuple[int, ...]]:
        """Each command once, with the ticked items that it is a check of."""
        rules, history, states = self._ledger.brief.guardrails, self._ledger.history, self._run.plan.states
        shared = [command for command in rules.verification if command not in history.red]
        commands: dict[str, tuple[int, ...]] = {}
        for item in self._run.plan.plan.items:
            if states[item.key] in TICKED:
                for command in dict.fromkeys((*item.checks, *shared)):
                    commands[command] = (*commands.get(command, ()), item.number)
        return commands | dict.fromkeys(rules.final_checks, ())

    async def _not_yet_seen_green(self, commands: dict[str, tuple[int, ...]], last: Landing) -> list[str]:
        final = await self._run.places.look()
        changes = await to_thread.run_sync(self._ledger.snapshots.changes, last.work.tree, final)
        if any(not change.is_output for change in changes):
            return list(commands)
        return [command for command in commands if command not in (*last.passed, *last.blind)]

    async def _result(self, place: Place, command: str, tree: str) -> Check:
        if (tree, command) not in self._results:
            if tree != self._shown:
                await place.show(tree)
                self._shown = tree
            check = await run_twice_if_red(self._ledger, place, command)
            self._results[tree, command] = for_journal(check, place)
        return self._results[tree, command]

    async def _passes(self, place: Place, command: str, tree: str) -> bool:
        return (await self._result(place, command, tree)).passed

    async def _explain(
        self, place: Place, check: Check, items: tuple[int, ...], landings: Sequence[Landing]
    ) -> tuple[Outcome, Landing | None]:
        if check.passed:
            return Outcome(check, items), None
        for progress in self._ledger.history.items.values():
            if check.command in progress.broken:
                why = f"Item {progress.number} broke it, and has not mended it. {_IF_MOMENTARY}"
                return Outcome(check, items, why, blocks=True), None
        if not place.is_private:
            return Outcome(check, items, _IN_PLACE, blocks=True), None
        changed = await to_thread.run_sync(self._paths_changed_by, landings)
        passes_on = partial(self._passes, place, check.command)
        found = await blame(check.command, landings, passes_on, _authors_of(check.command, changed))
        if found is Nobody.RED_BEFORE:
            return _red_before(check, items, changed), None
        if isinstance(found, Nobody):
            return Outcome(check, items, _NO_CULPRIT[found], blocks=True), None
        return Outcome(check, items, f"Item {found.number} broke it. {_IF_MOMENTARY}", blocks=True), found

    def _paths_changed_by(self, landings: Sequence[Landing]) -> list[list[str]]:
        changes = (self._ledger.snapshots.changes(one.work.base, one.work.tree) for one in landings)
        return [[change.path for change in own if not change.ignored] for own in changes]

    async def _send_back(self, key: str, outcomes: Sequence[Outcome]) -> bool:
        item = self._run.plan.plan.find(key)
        if item is None:
            return False
        broken = tuple(outcome.check.command for outcome in outcomes)
        why = "its work broke " + listed([f"`{command}`" for command in broken])
        record = SentBack(why, render("sent_back", outcomes=outcomes), broken, (item.key, *item.inner))
        await self._ledger.enact(record, item)
        return True


def _authors_of(command: str, changed: Sequence[Sequence[str]]) -> list[int]:
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", command)}

    def is_its_own(path: str) -> bool:
        return within(path, words) or is_test_set_up(path) or is_manifest(path)

    return [index for index, paths in enumerate(changed) if any(map(is_its_own, paths))][:_AUTHORS_TRIED]


def _red_before(check: Check, items: tuple[int, ...], changed: Sequence[Sequence[str]]) -> Outcome:
    """Only a final check is excused, and only if its failure on the old code can be trusted."""
    if check.timed_out:
        return Outcome(check, items, "It timed out, so it tells nothing. Raise `check_timeout`.", blocks=True)
    if any(is_manifest(path) for paths in changed for path in paths):
        why = f"{_RED_BEFORE}, but that was tried with tonight's packages, which may be the cause."
        return Outcome(check, items, why, blocks=True)
    why = f"{_RED_BEFORE}, so no item is to blame."
    if items:
        return Outcome(check, items, f"{why} {_IF_MOMENTARY}", blocks=True)
    return Outcome(check, items, why)
