"""What goes on beside the loop: the kill switch, the inbox, the clock, and keeping the machine awake."""

import math
import shutil

import anyio

from leopold_driver.driver.inbox import unread
from leopold_driver.driver.rulings import take_answers
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.processes import run_command

_GLANCE_SECONDS = 0.2
_INHIBIT = "systemd-inhibit --who=leopold --why='A run is under way' --what={} sleep infinity"
_STAY_AWAKE = {
    "caffeinate": "caffeinate -i",
    # A user who may not block sleep may still block idling.
    "systemd-inhibit": f"{_INHIBIT.format('sleep')} || {_INHIBIT.format('idle')}",
}
ASKED_TO_STOP = "Stopped as you asked, with all work kept. Drive again to go on."


def glance(run: Run) -> None:
    if run.brief.stop_path.exists():
        raise Stop(
            StopReason.STOPPED, f"The kill switch is set. Remove {run.brief.stop_path} to drive again."
        )
    run.caps.check_clock()
    for path, message in unread(run.ledger.folder):
        if message.kind == "answer":
            continue
        path.unlink(missing_ok=True)
        # An older one was meant for a drive that has ended.
        if message.sent >= run.began:
            if message.kind == "stop":
                raise Stop(StopReason.STOPPED, ASKED_TO_STOP)
            run.stop_after_item = True


async def watch(run: Run) -> None:
    while True:
        await anyio.sleep(_GLANCE_SECONDS)
        glance(run)
        await take_answers(run.ledger, run.plan.plan)
        run.ledger.folder.witness.touch()


async def stay_awake(run: Run) -> None:
    for program, command in _STAY_AWAKE.items():
        if shutil.which(program):
            await run_command(command, cwd=run.ledger.folder.path, timeout=math.inf)
            return
