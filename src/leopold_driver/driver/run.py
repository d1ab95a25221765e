"""The parts of one drive, for the loop and the item."""

from dataclasses import dataclass, field

import anyio

from leopold_driver.driver.caps import Caps
from leopold_driver.driver.plan.live import LivePlan
from leopold_driver.driver.roles.briefing import Briefing
from leopold_driver.driver.roles.conversation import Conversations
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.places import Places


@dataclass
class Run:
    ledger: Ledger
    plan: LivePlan
    places: Places
    conversations: Conversations
    briefing: Briefing
    caps: Caps
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    stop: Stop | None = None

    def halt(self, stop: Stop) -> None:
        """End the drive from outside the loop's own task. The first reason stands, but a breach beats any."""
        if self.stop is None or stop.reason is StopReason.BREACH:
            self.stop = stop
        self.scope.cancel()
