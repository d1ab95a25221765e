"""The loop."""

from collections.abc import Awaitable, Callable

import anyio

from leopold_driver.brief import Brief
from leopold_driver.driver.bookends import begin, end
from leopold_driver.driver.checks import take_baseline, verify_pending
from leopold_driver.driver.events import Listener
from leopold_driver.driver.folder import StateFolder
from leopold_driver.driver.item import Life
from leopold_driver.driver.ledger import Ledger, log
from leopold_driver.driver.run import Run
from leopold_driver.driver.schedule import next_item
from leopold_driver.driver.states import State, Stop, StopReason
from leopold_driver.driver.status import Status, status_of
from leopold_driver.driver.watch import glance, watch
from leopold_driver.errors import LeopoldError


async def drive(brief: Brief, *, on_event: Listener | None = None, new_run: bool = False) -> Status:
    """Work through the brief's plan, and say how far it came and why it stopped.

    The last run is resumed unless it finished or `new_run` is given. Cancelling stops the run with its work
    kept. `on_event` is called on the event loop; its errors are logged and never stop the run.
    """
    with StateFolder(brief.plan_path).claim(brief.workspace, "drive"):
        run = await begin(Ledger(brief, [on_event] if on_event else []), new_run)
        try:
            with run.scope:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(_until_stopped, run, watch)
                    await _until_stopped(run, _work_through_plan)
        finally:
            with anyio.CancelScope(shield=True):
                await end(run)
        return status_of(run.plan.plan, run.history, running=False)


async def _work_through_plan(run: Run) -> None:
    await verify_pending(run, just_passed=False)
    while item := next_item(run.plan.plan, run.plan.states):
        glance(run)
        run.caps.check_before_attempt(run.history.cost_usd)
        await take_baseline(run)
        state = await Life(run, item).live()
        await run.plan.refresh()
        if state is State.FAILED:
            run.caps.failures_in_a_row += 1
        elif state not in (State.PARKED, State.WAITING):
            run.caps.failures_in_a_row = 0
        if state is State.PARKED and run.brief.guardrails.on_escalation == "stop":
            raise Stop(StopReason.NEEDS_OWNER, f"Item {item.number} needs you, and on_escalation is stop.")
    if run.plan.all_ticked:
        raise Stop(StopReason.FINISHED, "Every box is ticked.")
    raise Stop(StopReason.NEEDS_OWNER, "All that could be done without you is done.")


async def _until_stopped(run: Run, job: Callable[[Run], Awaitable[None]]) -> None:
    try:
        await job(run)
    except Stop as stop:
        run.halt(stop)
    except (LeopoldError, OSError) as error:
        run.halt(Stop(StopReason.ERROR, f"{error}\nOnce that is mended, drive again to go on."))
    except Exception as error:
        log.exception("The driver failed")
        run.halt(Stop(StopReason.ERROR, f"A fault in Leopold: {error!r}. Your work is kept."))
