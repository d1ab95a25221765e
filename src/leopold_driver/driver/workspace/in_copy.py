"""Working in a private copy: the item's files are its own until they land."""

from collections.abc import Sequence

from anyio import to_thread
from msgspec.structs import replace

from leopold_driver.artifacts import is_built
from leopold_driver.brief import Item
from leopold_driver.driver.endings import CUT_SHORT, Held, Setback
from leopold_driver.driver.journal.activity import Checking
from leopold_driver.driver.journal.records import ItemRebased, ItemStarted
from leopold_driver.driver.journal.values import Check, Work
from leopold_driver.driver.states import State, Stop, StopReason
from leopold_driver.driver.workspace.copy.files import Copy
from leopold_driver.driver.workspace.copy.surroundings import Surroundings
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import (
    Merged,
    Place,
    confinement_behind,
    set_aside_record,
    with_advice,
)
from leopold_driver.driver.workspace.progress_bar import with_progress
from leopold_driver.driver.workspace.snapshots.progress import OnProgress
from leopold_driver.driver.workspace.sources import store_command
from leopold_driver.errors import LeopoldError
from leopold_driver.files import remove_tree
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.lock import Findings
from leopold_driver.processes.errand import run_errand
from leopold_driver.prompts import render
from leopold_driver.text import listed

_PATCH_BYTES = 60_000
_OUTPUT_LINES = 15


class InCopy(Place):
    def __init__(
        self,
        ledger: Ledger,
        destination: Destination,
        copy: Copy,
        surroundings: Surroundings,
        credentials: Credentials,
    ) -> None:
        super().__init__(ledger, destination, credentials)
        self._copy = copy
        self._surroundings = surroundings
        self._is_set_up = False
        self.name = copy.layout.folder.name
        self.folder = copy.layout.workspace
        self.snapshots = copy.snapshots
        self.cwd = surroundings.cwd

    async def fill(self, tree: str) -> None:
        try:
            await run_errand(lambda: self._fill(tree, None))
        except (LeopoldError, OSError):
            # Half a copy may have filled the disk.
            await to_thread.run_sync(remove_tree, self._copy.layout.folder)
            raise

    async def show(self, tree: str) -> None:
        await with_progress(self._ledger, "making a private copy", lambda report: self._fill(tree, report))
        if not self._is_set_up:
            self._is_set_up = True
            await self._set_up(tree)

    def _fill(self, tree: str, on_progress: OnProgress | None) -> None:
        self._copy.hold(tree, on_progress)
        around = self._surroundings
        around.follow_checkout(self._copy.left_out, self._destination.heads())
        self.absent = self._copy.left_out.absent
        self.barrier = around.barrier
        self.gate = around.gate
        self.project = around.project
        self.environment = around.environment

    async def _set_up(self, tree: str) -> None:
        rules = self._ledger.brief.guardrails
        for command in rules.setup:
            self._ledger.tell(Checking(command))
            self._copy.touch()
            ran = await self._run(
                command, rules.check_timeout, confinement_behind(self.barrier, **self.environment)
            )
            if not ran.passed:
                output = "\n".join(self.for_owner(ran.output).splitlines()[-_OUTPUT_LINES:])
                output = with_advice(output, self.barrier.advice(ran.output))
                advice = "Mend it in GUARDRAILS.md, then drive again."
                detail = f"The setup command `{command}` failed ({ran.result}) in a new copy. {advice}"
                raise Stop(StopReason.ERROR, f"{detail}\n{output}".strip())
        if rules.setup:
            await to_thread.run_sync(self._copy.adopt_set_up, tree)

    async def start(self, item: Item, started: ItemStarted) -> None:
        self._ledger.record(replace(started, copy=self.name), item)
        await self.show(started.work.tree)
        await to_thread.run_sync(self._copy.begin_item, started.work.base)

    async def snapshot(self, since: str) -> str:
        return await to_thread.run_sync(self._copy.take, since)

    async def run(self, command: str, timeout: float) -> Check:
        self._copy.touch()
        return await super().run(command, timeout)

    def _script(self, command: str) -> str:
        return self._surroundings.redirected(command)

    async def catch_up(self, item: Item, tree: str) -> Merged | Setback:
        snapshots, progress = self._ledger.snapshots, self._ledger.history.items[item.key]
        base = progress.base
        now = await self._destination.look(base)
        if now == base:
            return Merged(tree, needs_checks=False)
        await self._destination.require_ready()
        merged = await to_thread.run_sync(snapshots.merge, base, now, tree)
        ignored = [path for path in merged.ignored_conflicts if not is_built(path)]
        conflicts = list(merged.conflicts)
        # The owner's server may write its database all night, so the worker is asked only once.
        if progress.dropped is None:
            conflicts += ignored
        elif ignored:
            self._ledger.notice(f"Kept your own, newer {listed(ignored)} in place of this item's.", item)
        work = Work(base, tree)
        self._ledger.record(ItemRebased(Work(now, merged.tree), dropped=work if conflicts else None), item)
        await self.show(merged.tree)
        if conflicts:
            return await self._conflict(work, conflicts)
        news = await to_thread.run_sync(snapshots.changes, tree, merged.tree)
        return Merged(merged.tree, any(not change.is_output for change in news))

    async def _conflict(self, work: Work, paths: Sequence[str]) -> Setback:
        ledger = self._ledger
        patch = await to_thread.run_sync(
            lambda: ledger.snapshots.diff(work.base, work.tree, paths, limit=_PATCH_BYTES)
        )
        git = store_command(ledger.brief, ledger.folder)
        feedback = render("conflict", paths=paths, patch=patch, git=git, tree=work.tree)
        return Setback(f"the same lines of {listed(paths)} were changed meanwhile", feedback, blameless=True)

    async def deliver(self, item: Item, work: Work) -> list[str]:
        return await self._destination.deliver(item, work)

    async def hand_over(self, item: Item) -> None:
        hand_over = self._copy.keep_for_later_items if self._destination.branch else self._copy.hand_over
        messages = await to_thread.run_sync(hand_over, self._ledger.folder.kept / item.key)
        for message in messages:
            self._ledger.notice(message, item)
        await to_thread.run_sync(self._surroundings.repair)

    async def set_aside(self, item: Item, held: Held) -> None:
        base = self._ledger.history.items[item.key].base
        tree = await self.snapshot(base)
        self._ledger.record(set_aside_record(item, held, Work(base, tree)), item)
        await self.discard_installs()

    async def discard_installs(self) -> None:
        await to_thread.run_sync(self._copy.discard)
        self.is_spent = bool(await to_thread.run_sync(self._copy.changed_set_up))
        await to_thread.run_sync(self._surroundings.repair)

    async def cut_short(self, item: Item) -> None:
        progress = self._ledger.history.items[item.key]
        tree = progress.settled or await self.snapshot(progress.base)
        self._ledger.record(set_aside_record(item, CUT_SHORT, Work(progress.base, tree)), item)
        await to_thread.run_sync(self._surroundings.repair)

    async def after_breach(self, item: Item, findings: Findings) -> str:
        spoiled = findings.wiped or findings.head_moved
        await self.set_aside(item, Held(State.FAILED, "git was changed while it ran", spoiled=spoiled))
        return f"Nothing of item {item.number} has landed."

    async def put_back_outside(self) -> list[str]:
        return await to_thread.run_sync(self._copy.put_back_outside)

    def too_large(self, base: str) -> list[str]:
        return [path for path in super().too_large(base) if path not in self._copy.layout.set_up_paths]

    def cannot_land(self) -> list[str]:
        layout = self._copy.layout
        made_anew = [path for path in self.absent if (layout.root / path).exists()]
        set_up = [path for path in self._copy.changed_set_up() if path in layout.set_up_paths]
        return [path for path in (*made_anew, *set_up) if not is_built(path)]

    def made_outside_snapshots(self) -> list[str]:
        return self._copy.made_outside_snapshots()

    def audit(self) -> Findings:
        return self._surroundings.audit()

    def for_owner(self, text: str) -> str:
        return self._surroundings.for_owner(text)
