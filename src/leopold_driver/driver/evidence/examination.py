"""All that the driver can learn of an item's work without a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from anyio import to_thread

from leopold_driver.artifacts import is_built
from leopold_driver.brief import Item
from leopold_driver.driver.endings import Setback
from leopold_driver.driver.evidence.checks import commands_for, run_checks
from leopold_driver.driver.evidence.goalposts import moved_goalposts
from leopold_driver.driver.evidence.leaks import leaks_in, stand_ins_in
from leopold_driver.driver.evidence.unseen import hidden_sources, unseen_changes
from leopold_driver.driver.evidence.verdict import Earned, earned_by, excused_commands, failures
from leopold_driver.driver.journal.records import Flagged
from leopold_driver.driver.journal.values import Check, Flag, Work
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Merged, Place
from leopold_driver.driver.workspace.snapshots import FileChange
from leopold_driver.driver.workspace.sources import store_command, wanted_patterns
from leopold_driver.gate import protected
from leopold_driver.prompts import render
from leopold_driver.text import listed

_PROTECTED_DIFF_BYTES = 20_000


@dataclass(frozen=True)
class Inspection:
    flags: tuple[Flag, ...]
    # Whether the worker changed a file that a diff shows.
    changed_files: bool


class Examination:
    def __init__(self, ledger: Ledger, place: Place, item: Item) -> None:
        self._ledger = ledger
        self._place = place
        self._item = item
        self._progress = ledger.history.items[item.key]
        self._commands = commands_for(item, ledger.brief, self._progress.broken)
        # What the checks themselves write is no sign of work.
        self._written_by_checks: set[str] = set()

    async def check(
        self, tree: str, already: Sequence[Check] = (), skill: str | None = None
    ) -> Earned | Setback:
        """What the work in `tree`, which the place holds, earns. `skill` is for a worker that is stuck."""
        if outside := await self._place.put_back_outside():
            why = f"it changed {listed(outside)}, outside the workspace"
            return Setback(why, render("outside", paths=outside))
        ran = await run_checks(self._ledger, self._place, self._item, self._commands, self._excused())
        checks = [*already, *ran]
        if checks:
            await self._place.put_back_outside()
            before, tree = tree, await self._place.snapshot(self._progress.base)
            await self._note_what_checks_wrote(before, tree)
        if setback := await self._trespass(tree):
            return setback
        return self._weigh(tree, checks, skill)

    async def after_merge(self, earned: Earned, merged: Merged) -> Earned | Setback:
        if not merged.needs_checks:
            return replace(earned, tree=merged.tree)
        return await self.check(merged.tree, self._tool_result(earned))

    async def as_committed(self, earned: Earned) -> Earned | Setback:
        """What the work earns without the changes that no commit will hold."""
        ledger, base = self._ledger, self._progress.base
        changes = await self._changes(base, earned.tree)
        own = [change for change in changes if change.path not in self._written_by_checks]
        paths = [change.path for change in own if change.ignored and not is_built(change.path)]
        if not paths:
            return earned
        if all(change.ignored for change in own) and not self._item.tool:
            why = f"no commit can hold {listed(paths)}, which is all of its work"
            return Setback(why, render("not_committed", paths=paths, feedback=""))
        tree = await to_thread.run_sync(ledger.snapshots.overlay, earned.tree, base, paths)
        await self._place.show(tree)
        again = await self.check(tree, self._tool_result(earned))
        if isinstance(again, Setback):
            await self._place.show(earned.tree)
            why = f"without {listed(paths)}, which no commit can hold, {again.why}"
            return Setback(why, render("not_committed", paths=paths, feedback=again.feedback))
        show = f"{store_command(ledger.brief, ledger.folder)} show {earned.tree}:ignored/PATH"
        ledger.notice(f"No commit can hold its change to {listed(paths)}. To read that: `{show}`", self._item)
        return again

    async def check_again(self, there: Place, earned: Earned, commands: Sequence[str]) -> Earned | Setback:
        """Some of the same checks of the same work, somewhere else."""
        checks = await run_checks(self._ledger, there, self._item, commands, self._excused())
        others = [check for check in earned.checks if check.command not in commands]
        return self._weigh(earned.tree, [*others, *checks], None)

    async def inspect(self, tree: str) -> Inspection | Setback:
        """What the reviewer must be shown, unless the work has to go back first."""
        snapshots, work = self._ledger.snapshots, Work(self._progress.base, tree)
        changes = await self._changes(work.base, tree)
        own = [change for change in changes if change.path not in self._written_by_checks]
        if objection := await to_thread.run_sync(self._place.objection, work):
            return objection
        if leaks := await to_thread.run_sync(leaks_in, snapshots, work, self._ledger.secrets):
            why = "it put a secret in " + listed([f"{path} ({name})" for path, name in leaks])
            return Setback(why, render("leak", leaks=leaks))
        if not self._item.tool:
            if copied := await to_thread.run_sync(stand_ins_in, snapshots, work, self._ledger.secrets):
                why = "it wrote " + listed([f"{stand_in} into {path}" for path, stand_in in copied])
                return Setback(why, render("stand_in", copied=copied))
            wanted = wanted_patterns(self._ledger.brief)
            hidden = await to_thread.run_sync(hidden_sources, snapshots, tree, own, wanted)
            if hidden:
                why = f"git ignores its new source, so a commit would leave out {listed(hidden)}"
                return Setback(why, render("hidden_source", paths=hidden))
        flags = await to_thread.run_sync(moved_goalposts, snapshots, work, changes, self._commands)
        flags += unseen_changes(own, self._place.too_large(work.base))
        unlanding = await to_thread.run_sync(self._place.cannot_land)
        flags += [Flag(path, "changed in the copy alone; that change will not be kept") for path in unlanding]
        if flags:
            self._ledger.record(Flagged(tuple(flags)), self._item)
        return Inspection(tuple(flags), any(not change.ignored for change in own))

    async def _note_what_checks_wrote(self, before: str, after: str) -> None:
        written = {change.path for change in await self._changes(before, after)}
        if written:
            workers = {change.path for change in await self._changes(self._progress.base, before)}
            self._written_by_checks |= written - workers

    def _tool_result(self, earned: Earned) -> list[Check]:
        return [check for check in earned.checks if check.command not in self._commands]

    def _excused(self) -> set[str]:
        return excused_commands(self._progress.red, self._item.checks)

    def _weigh(self, tree: str, checks: Sequence[Check], skill: str | None) -> Earned | Setback:
        excused = self._excused()
        if earned := earned_by(tree, checks, excused):
            return earned
        return Setback(failures(checks), render("checks_failed", checks=checks, excused=excused, skill=skill))

    async def _trespass(self, tree: str) -> Setback | None:
        snapshots, base = self._ledger.snapshots, self._progress.base
        globs = self._ledger.brief.guardrails.protect
        too_large = self._place.too_large(base)
        changed = [change.path for change in await self._changes(base, tree)] if globs else []
        if paths := [path for path in (*changed, *too_large) if protected(globs, path)]:
            diff = await to_thread.run_sync(
                lambda: snapshots.diff(base, tree, paths, limit=_PROTECTED_DIFF_BYTES)
            )
            why = f"it changed a protected path: {listed(paths)}"
            return Setback(why, render("protected", paths=paths, diff=diff))
        if too_large:
            shown = await to_thread.run_sync(snapshots.paths, base)
            if outgrown := sorted(set(too_large).intersection(shown)):
                why = f"{listed(outgrown)} has grown too large to be reviewed or to land"
                return Setback(why, render("outgrown", paths=outgrown))
        return None

    async def _changes(self, base: str, tree: str) -> list[FileChange]:
        if base == tree:
            return []
        return await to_thread.run_sync(self._ledger.snapshots.changes, base, tree)
