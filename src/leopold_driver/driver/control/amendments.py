"""`revise` and `accept` on their way to whoever holds the brief: a running drive, or the command itself."""

from leopold_driver.brief import Brief, Plan
from leopold_driver.driver.control.accept import take_acceptance
from leopold_driver.driver.control.claim import with_ledger
from leopold_driver.driver.control.owner_messages import Told, send
from leopold_driver.driver.control.revise import take_revision
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.inbox import Message
from leopold_driver.driver.workspace.ledger import Ledger


def amend(brief: Brief, folder: StateFolder, message: Message) -> bool:
    """True if a running drive took it."""

    def between_drives() -> Told:
        with_ledger(brief, folder, message.kind, lambda ledger: take_amendment(ledger, brief.plan, message))
        return Told()

    return send(folder, message, between_drives).by_driver


async def take_amendment(ledger: Ledger, plan: Plan, message: Message) -> None:
    if message.id in ledger.history.messages:
        return
    if message.kind == "revise":
        await take_revision(ledger, plan, message)
    else:
        await take_acceptance(ledger, message)
