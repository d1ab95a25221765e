"""What goes on beside the loop: the kill switch, the inbox, the clock, and keeping the machine awake."""

import math
import shutil
from pathlib import Path

import anyio

from leopold_driver.driver.caps import Caps
from leopold_driver.driver.control.amendments import take_amendment
from leopold_driver.driver.control.owner_messages import Told, serve
from leopold_driver.driver.control.rulings import take_answer
from leopold_driver.driver.control.tell import take_guidance
from leopold_driver.driver.journal.inbox import Message, unread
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
        self._waiting = {message for _, message in unread(ledger.folder) if message.kind == "answer"}
        self.stop_after_item: Stop | None = None

    async def keep(self) -> None:
        try:
            while True:
                await anyio.sleep(_GLANCE_SECONDS)
                self._discard_strays()
                self.glance()
        finally:
            self._discard_strays()

    async def listen(self) -> None:
        await serve(self._ledger, self._take)

    def glance(self) -> None:
        """Raise `Stop` if the drive must end now."""
        switch = self._ledger.brief.stop_path
        if switch.exists():
            raise Stop(StopReason.STOPPED, f"The kill switch is set. Remove {switch} to drive again.")
        self._caps.check_clock()
        for path, message in unread(self._ledger.folder):
            if message.kind not in ("stop", "stop_after_item"):
                continue
            path.unlink(missing_ok=True)
            if message.sent < self._began:
                continue
            if message.kind == "stop":
                raise Stop(StopReason.STOPPED, _ASKED_TO_STOP)
            self.stop_after_item = Stop(StopReason.STOPPED, _ASKED_TO_STOP)

    async def _take(self, message: Message) -> Told:
        ledger = self._ledger
        if message.kind == "tell":
            return await take_guidance(ledger, self._plan.plan, message, by_driver=True)
        async with ledger.reading_inbox:
            if message.kind == "answer":
                await take_answer(ledger, self._plan.plan, message)
            elif message.kind in ("revise", "accept"):
                await take_amendment(ledger, self._plan.plan, message)
        return Told(by_driver=True)

    def _discard_strays(self) -> None:
        """An agent's script may have written them, and the next drive would take them for the owner's."""
        for path, message in unread(self._ledger.folder):
            if message.kind in ("stop", "stop_after_item") or message in self._waiting:
                continue
            path.unlink(missing_ok=True)
            self._ledger.notice(
                f"A file in the run's inbox was discarded, since it is not known to be yours. If it was, "
                f"use `leopold {message.kind}` again, and restart an older leo."
            )


async def stay_awake(cwd: Path) -> None:
    for program, command in _STAY_AWAKE.items():
        if shutil.which(program):
            await run_command(command, cwd=cwd, timeout=math.inf)
            return
