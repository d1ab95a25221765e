"""What may stop a commit: a secret in the work, or one of the owner's hooks."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from anyio import to_thread

from leopold_driver.driver.evidence.leaks import leaks_in
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.workspace.hooks import Hooks
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.repository import CannotCommit
from leopold_driver.driver.workspace.sources import checkout_root, lock_of
from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.text import listed

Judge = Callable[[str, str, str], Awaitable[str]]
"""From a commit's parent (empty if it has none), tree and message to the message to use."""


def refuse_secrets(ledger: Ledger, landing: Landing, secrets: KnownSecrets) -> None:
    if leaks := leaks_in(ledger.snapshots, landing.work, secrets):
        places = listed([f"{path} holds {name}" for path, name in leaks], 5)
        undo = ledger.brief.command("undo", landing.number)
        raise CannotCommit(f"item {landing.number} would commit a secret: {places}. Take it out: {undo}")


def judge_by(hooks: Hooks | None) -> Judge | None:
    if hooks is None:
        return None

    async def judge(parent: str, tree: str, message: str) -> str:
        verdict = await hooks.judge(parent, tree, message)
        if verdict.hook:
            subject = message.partition("\n")[0]
            raise CannotCommit(
                f'your {verdict.hook} hook refused "{subject}":\n{verdict.output}\n'
                "To commit without your hooks, give `leopold commit` --no-verify."
            )
        return verdict.message

    return judge


@asynccontextmanager
async def owners_hooks(ledger: Ledger) -> AsyncIterator[Judge | None]:
    """For outside a drive."""
    hooks = await to_thread.run_sync(_find_hooks, ledger)
    try:
        yield judge_by(hooks)
    finally:
        if hooks:
            await hooks.close()


def _find_hooks(ledger: Ledger) -> Hooks | None:
    brief, folder = ledger.brief, ledger.folder
    root = checkout_root(brief.workspace)
    return Hooks.find(brief, folder, lock_of(brief, folder, root), root, ledger.snapshots, ledger.secrets)
