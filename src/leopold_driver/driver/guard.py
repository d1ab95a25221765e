"""The lock's layers below the gate, for one drive: what confines each process, and the audit afterwards."""

from dataclasses import dataclass

from leopold_driver.driver.ledger import Ledger
from leopold_driver.gate.environment import SHELL_ENVIRONMENT
from leopold_driver.processes import Confinement

# Keeps the TypeScript Leopold's global hooks, if installed, from taking our sessions over.
_AGENT_ENVIRONMENT = {**SHELL_ENVIRONMENT, "LEOPOLD_SDK_WORKER": "1"}


@dataclass(frozen=True)
class Breach:
    what: str
    # If so, the working tree may belong to another commit now, and is not rolled back unasked.
    head_moved: bool


class Guard:
    """Made in a worker thread before the drive is opened in the journal; it may raise to refuse the drive."""

    def __init__(self, ledger: Ledger) -> None:
        self.summary = "the gate"
        self.confinement = Confinement(env=_AGENT_ENVIRONMENT, witness=ledger.folder.witness)

    async def audit(self) -> Breach | None:
        """What has happened to git since the last look. Under the kernel layer that is only a notice."""
        return None

    async def accept(self) -> None:
        """Take git as it is now, after a commit of the driver's own."""
