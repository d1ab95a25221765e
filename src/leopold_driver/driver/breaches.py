"""What becomes of the files when the audit finds that git was changed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from leopold_driver.driver.custody import set_aside, under_way
from leopold_driver.driver.endings import Held
from leopold_driver.driver.events import Kind
from leopold_driver.driver.guard import Breach
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State, Stop, StopReason
from leopold_driver.driver.status import command_for


@asynccontextmanager
async def between_items(run: Run) -> AsyncIterator[None]:
    """For checks that run while no item's snapshot holds the owner's work."""
    before = await run.first_look()
    try:
        yield
    finally:
        await audit(run, before)


async def audit(run: Run, before: str | None = None) -> None:
    """Stop the run if git has changed. `before` is what to go back to if no item is under way."""
    if breach := await run.guard.audit():
        raise await breached(run, breach, before)


async def breached(run: Run, breach: Breach, before: str | None = None) -> Stop:
    """Put the files back, or say how to. A breach beats any other reason to stop."""
    begun, advice = under_way(run), []
    with anyio.CancelScope(shield=True):
        for item in begun:
            if breach.head_moved:
                undo = command_for(run.brief, "undo", item.number)
                advice.append(f"`{undo}` puts the files back as they were.")
            else:
                held = Held(State.FAILED, "git was changed while it ran", spoiled=breach.wiped)
                await set_aside(run, item, held)
                advice.append(f"The files are back as they were before item {item.number}.")
        if before and breach.wiped and not begun:
            if breach.head_moved:
                advice.append(f"`{run.store_command} show {before}:files/PATH` gives a file as it was.")
            else:
                advice.append("The files are back as they were before the checks.")
                move = [await run.snapshot(before), before]
                await run.ledger.enact(Kind.NOTICE, message=advice[-1], move=move)
    message = f"Git was changed during the run: {breach.what}"
    run.stop = Stop(StopReason.BREACH, " ".join([message, *advice, "If that was you, drive again to go on."]))
    return run.stop
