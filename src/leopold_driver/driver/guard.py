"""The lock's layers below the gate, for one drive: what confines each process, and the audit afterwards."""

from dataclasses import dataclass

import anyio

from leopold_driver.driver.events import Kind
from leopold_driver.driver.folder import state_root
from leopold_driver.driver.ledger import Ledger
from leopold_driver.gate.environment import SHELL_ENVIRONMENT
from leopold_driver.gate.lock import Audit, prepare_lock
from leopold_driver.processes import Confinement

# Keeps the TypeScript Leopold's global hooks, if installed, from taking our sessions over.
_AGENT_ENVIRONMENT = {**SHELL_ENVIRONMENT, "LEOPOLD_SDK_WORKER": "1"}


@dataclass(frozen=True)
class Breach:
    what: str
    # If so, the working tree may belong to another commit now, and is not rolled back unasked.
    head_moved: bool
    # If so, the owner's uncommitted edits may be gone from the working tree.
    wiped: bool


class Guard:
    """Made in a worker thread before the drive is opened in the journal; it may raise to refuse the drive."""

    def __init__(self, ledger: Ledger) -> None:
        brief, folder = ledger.brief, ledger.folder.path / "lock"
        lock = prepare_lock(
            brief.workspace, brief.guardrails.lock, folder, brief.folder, brief.files, state_root()
        )
        self.lock = lock
        self.confinement = Confinement(
            lock.wrapper, {**_AGENT_ENVIRONMENT, **lock.env}, lock.unset, ledger.folder.witness
        )
        self._ledger = ledger
        self._audit = Audit(lock.repositories, folder, keep_index=not lock.kernel)

    async def audit(self) -> Breach | None:
        """What has happened to git since the last look. Under the kernel layer that is only a notice."""
        # A change is found only once, so a stop that arrives meanwhile must not swallow it.
        with anyio.CancelScope(shield=True):
            findings = await anyio.to_thread.run_sync(self._audit.look)
        if not findings:
            return None
        if self.lock.kernel:
            message = f"Git was changed from outside the run, which goes on: {findings}"
            self._ledger.record(Kind.NOTICE, git_changed=True, message=message)
            return None
        return Breach(str(findings), findings.head_moved, findings.wiped)

    async def accept(self) -> None:
        """Take git as it is now, after a commit of the driver's own."""
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self._audit.accept)
