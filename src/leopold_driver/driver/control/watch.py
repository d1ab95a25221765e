"""What goes on beside the loop: the kill switch, the inbox, the clock, and keeping the machine awake."""

import math
import shutil
from pathlib import Path

import anyio

from leopold_driver.driver.caps import Caps
from leopold_driver.driver.control.rulings import take_answers
from leopold_driver.driver.journal.inbox import unread
from leopold_driver.driver.plan.live import LivePlan
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.processes import run_command

_GLANCE_SECONDS = 0.2
_INHIBIT = "systemd-inhibit --who=leopold --why='A run is under way' --what={} sleep infinity"
_STAY_AWAKE = {
    "caffeinate": "caffeinate -i",
    # A user who may not block sleep may still block idling.
    "systemd-inhibit": f"{_INHIBIT.format('sleep')} || {_INHIBIT.format('idle')}",
}
_ASKED_TO_STOP = "Stopped as you asked, with all work kept. Drive again to go on."


class Watch:
    """A message from before `began` was meant for a drive that has ended."""

    def __init__(self, ledger: Ledger, plan: LivePlan, caps: Caps, began: float) -> None:
        self._ledger = ledger
        self._plan = plan
        self._caps = caps
        self._began = began
        self.stop_after_item: Stop | None = None

    async def keep(self) -> None:
        while True:
            await anyio.sleep(_GLANCE_SECONDS)
            self.glance()
            await take_answers(self._ledger, self._plan.plan)

    def glance(self) -> None:
        """Raise `Stop` if the drive must end now."""
        switch = self._ledger.brief.stop_path
        if switch.exists():
            raise Stop(StopReason.STOPPED, f"The kill switch is set. Remove {switch} to drive again.")
        self._caps.check_clock()
        for path, message in unread(self._ledger.folder):
            if message.kind == "answer":
                continue
            path.unlink(missing_ok=True)
            if message.sent < self._began:
                continue
            if message.kind == "stop":
                raise Stop(StopReason.STOPPED, _ASKED_TO_STOP)
            self.stop_after_item = Stop(StopReason.STOPPED, _ASKED_TO_STOP)


async def stay_awake(cwd: Path) -> None:
    for program, command in _STAY_AWAKE.items():
        if shutil.which(program):
            await run_command(command, cwd=cwd, timeout=math.inf)
            return
