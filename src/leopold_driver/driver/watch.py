"""What can end a drive from outside: the kill switch and the clock."""

import anyio

from leopold_driver.driver.run import Run
from leopold_driver.driver.states import Stop, StopReason

_GLANCE_SECONDS = 0.2


def glance(run: Run) -> None:
    if run.brief.stop_path.exists():
        raise Stop(
            StopReason.STOPPED, f"The kill switch is set. Remove {run.brief.stop_path} to drive again."
        )
    run.caps.check_clock()


async def watch(run: Run) -> None:
    while True:
        glance(run)
        run.ledger.folder.witness.touch()
        await anyio.sleep(_GLANCE_SECONDS)
