"""The commit that an item's work is to become, put to the owner's hooks before it lands."""

from anyio import to_thread

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Setback
from leopold_driver.driver.journal.activity import Checking
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import Checked
from leopold_driver.driver.journal.values import Check
from leopold_driver.driver.messages import message_of
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.hooks import Hooks
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.new_commit import Draft, tree_with
from leopold_driver.driver.workspace.repository import Repository
from leopold_driver.prompts import render


class Drafter:
    """Make it in a worker thread."""

    def __init__(self, ledger: Ledger, destination: Destination, hooks: Hooks | None) -> None:
        self._ledger = ledger
        self._destination = destination
        self.hooks = hooks
        self._told_of_rewrite: set[str] = set()
        self._repository = Repository(ledger.brief.workspace)

    async def try_hooks(self) -> None:
        """One that cannot pass before any work is not held against an item."""
        if self.hooks:
            for sentence in await self.hooks.excuse_broken(
                await to_thread.run_sync(self._destination.parent)
            ):
                self._ledger.notice(sentence)

    async def draft(self, item: Item, landing: Landing) -> Draft | Setback | None:
        """None if there is nothing to commit."""
        draft = await to_thread.run_sync(self._draft, landing)
        if draft is None or self.hooks is None:
            return draft
        self._ledger.tell(Checking("your commit hooks"), item)
        verdict = await self.hooks.judge(draft.parent, draft.tree, draft.message)
        if verdict.rewrote and not item.tool and item.key not in self._told_of_rewrite:
            # Only once, since a hook may stamp something new at every commit.
            self._told_of_rewrite.add(item.key)
            feedback = render("hook_rewrote", diff=verdict.rewrote)
            return Setback("your pre-commit hook rewrites its files", feedback, blameless=True)
        if verdict.rewrote:
            self._ledger.notice(
                "Your pre-commit hook rewrote some files; the commit has them as checked.", item
            )
        if verdict.hook is None:
            return Draft(draft.parent, draft.tree, verdict.message)
        self._ledger.record(Checked(Check(f"{verdict.hook} hook", False, "refused", verdict.output)), item)
        feedback = render("hook_refused", hook=verdict.hook, output=verdict.output, message=draft.message)
        return Setback(f"your {verdict.hook} hook refused its commit", feedback)

    async def close(self) -> None:
        if self.hooks:
            await self.hooks.close()

    def _draft(self, landing: Landing) -> Draft | None:
        repository, parent = self._repository, self._destination.parent()
        tree = tree_with(
            repository.root, repository.prefix, parent, self._ledger.snapshots.store, landing.work
        )
        if tree == repository.tree_of(parent):
            return None
        return Draft(parent, tree, self._ledger.secrets.redact(message_of(landing)))
