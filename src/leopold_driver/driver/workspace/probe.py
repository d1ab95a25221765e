"""Finding the commands that cannot see a copy's code: with its sources spoiled, they still pass."""

import re
from collections.abc import Iterable, Sequence

from anyio import to_thread

from leopold_driver.brief import Item
from leopold_driver.driver.journal.activity import Checking
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.paths import is_manifest, is_source, is_test, is_test_set_up, scripts_run_by
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Place

_SPOILED = b")]} Leopold spoiled this file in a copy, to learn whether the checks read it. {[(\n"
_RUNNER = re.compile(r"check|test|verif|lint|run|\bci\b", re.IGNORECASE)
_TOOLING = re.compile(r"\.sh$|\.config\.\w+$|(^|/)(setup|manage)\.py$|^(scripts?|tools|bin)/")


def to_spoil(paths: Iterable[str], commands: Sequence[str]) -> list[str]:
    """A spoiled test or runner would fail a command that goes on to test the checkout's code."""
    runners = set(filter(_RUNNER.search, scripts_run_by(commands)))
    sources = [path for path in paths if is_source(path) and not _TOOLING.search(path)]
    return [path for path in sources if not (is_test(path) or is_test_set_up(path) or path in runners)]


class Probe:
    """What one drive has learnt of its verification commands. In the checkout itself nothing is blind."""

    def __init__(self, ledger: Ledger, destination: Destination) -> None:
        self._ledger = ledger
        self._on_branch = bool(destination.branch)
        self._tried: set[str] = set()
        self._blind: set[str] = set()

    @property
    def blind(self) -> list[str]:
        return [command for command in self._ledger.brief.guardrails.verification if command in self._blind]

    async def try_verification(self, place: Place, tree: str, commands: Sequence[str]) -> None:
        """Learn which of these are blind, unless that is known. `place` holds `tree`."""
        untried = [command for command in commands if command not in self._tried]
        if not untried:
            return
        paths = await to_thread.run_sync(self._ledger.snapshots.paths, tree)
        blind = await self._pass_when_spoiled(place, tree, paths, untried)
        self._tried.update(untried)
        self._blind.update(blind)
        then = "It will run again in your checkout once each item's work is there."
        if self._on_branch:
            then = "It can fail an item, but its pass will not count."
        for command in blind:
            self._ledger.notice(
                f"`{command}` passes even with the copy's source files spoiled, so it may not see an item's"
                f" code. {then}"
            )
        has_tests = any(is_test(path) and is_source(path) for path in paths)
        are_all_blind = len(self.blind) == len(self._ledger.brief.guardrails.verification)
        if self._on_branch and has_tests and are_all_blind:
            raise Stop(
                StopReason.ERROR,
                "No verification command sees the copy's code, so nothing on the branch could be verified."
                " Have them run in the current folder, with any install under `## Setup commands`. If they"
                " can only run in your checkout, drive with `--branch off --new-run`.",
            )

    def forget(self, red: Iterable[str]) -> None:
        """A command that fails anyway has told the probe nothing."""
        self._tried -= set(red) - self._blind

    async def doubts(self, place: Place, item: Item, work: Work, green: Sequence[str]) -> list[str]:
        """The item's commands whose pass in `place`, which holds the work, is not enough."""
        verification = self._ledger.brief.guardrails.verification
        await self.try_verification(place, work.tree, [line for line in green if line in verification])
        own = [command for command in item.checks if command not in verification]
        if not own:
            return self.blind
        changes = await to_thread.run_sync(self._ledger.snapshots.changes, work.base, work.tree)
        paths = [change.path for change in changes if change.status != "deleted" and not change.ignored]
        own = await self._pass_when_spoiled(place, work.tree, paths, own)
        # One that fails without the work, as `test -f` would, has seen it after all.
        doubted = await self._pass_on(place, work.base, own, back_to=work.tree)
        if any(map(is_manifest, paths)):
            # On the old code they may have installed the old packages, and this copy's go to the owner.
            await self._pass_on(place, work.tree, own, back_to=work.tree)
        return [*doubted, *self.blind]

    async def _pass_when_spoiled(
        self, place: Place, tree: str, paths: Iterable[str], commands: Sequence[str]
    ) -> list[str]:
        spoiling = to_spoil(paths, commands)
        if not spoiling or not place.is_private:
            return []
        spoiled = await to_thread.run_sync(self._ledger.snapshots.filled, tree, spoiling, _SPOILED)
        return await self._pass_on(place, spoiled, commands, back_to=tree)

    async def _pass_on(self, place: Place, tree: str, commands: Sequence[str], *, back_to: str) -> list[str]:
        if not commands:
            return []
        await place.show(tree)
        passed = []
        for command in commands:
            self._ledger.tell(Checking(f"{command} (on other code, to learn whether it sees the copy)"))
            check = await place.run(command, self._ledger.brief.guardrails.check_timeout)
            if check.passed:
                passed.append(command)
        await place.show(back_to)
        return passed
