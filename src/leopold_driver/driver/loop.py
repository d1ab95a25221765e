"""The loop."""

import inspect
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from leopold_driver.brief import Brief
from leopold_driver.driver import custody
from leopold_driver.driver.bookends import begin, end
from leopold_driver.driver.checks import take_baseline, verify_pending
from leopold_driver.driver.commits import CannotCommit, commit_finished
from leopold_driver.driver.events import Listener
from leopold_driver.driver.folder import StateFolder
from leopold_driver.driver.item import Life
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.notify import Notifier
from leopold_driver.driver.rulings import take_answers
from leopold_driver.driver.run import Run
from leopold_driver.driver.schedule import next_item
from leopold_driver.driver.states import EARNED, State, Stop, StopReason
from leopold_driver.driver.status import Status, as_resumed
from leopold_driver.driver.watch import ASKED_TO_STOP, glance, stay_awake, watch
from leopold_driver.errors import LeopoldError, UsageError


async def drive(brief: Brief, *, on_event: Listener | None = None, new_run: bool = False) -> Status:
    """Work through the brief's plan, and say how far it came and why it stopped.

    The last run is resumed unless it finished or `new_run` is given. Cancelling stops the run with its work
    kept. `on_event` is called on the event loop; its errors are logged and never stop the run.
    """
    if inspect.iscoroutinefunction(on_event):
        raise UsageError(
            "on_event is called, not awaited. Give a plain function, such as a queue's put_nowait."
        )
    brief = as_resumed(brief, new_run=new_run)
    began, notifier = time.time(), Notifier(brief)
    with StateFolder(brief.plan_path).claim(brief.workspace, "drive"):
        run = await begin(Ledger(brief, [notifier.hear, *filter(None, [on_event])]), new_run, began)
        try:
            with run.scope:
                async with anyio.create_task_group() as tasks:
                    for job in (watch, stay_awake, notifier.serve):
                        tasks.start_soon(_until_stopped, run, job)
                    await _until_stopped(run, _work_through_plan)
        finally:
            with anyio.CancelScope(shield=True):
                status = await end(run, notifier)
        return status


async def _work_through_plan(run: Run) -> None:
    if not run.plan.all_ticked:
        glance(run)
    await custody.resume(run)
    await verify_pending(run, just_passed=False)
    if run.auto_commit:
        await _commit(run)
    while True:
        await take_answers(run.ledger, run.plan.plan)
        await run.plan.refresh()
        item = next_item(run.plan.plan, run.plan.states)
        if item is None:
            break
        glance(run)
        if run.stop_after_item:
            raise Stop(StopReason.STOPPED, ASKED_TO_STOP)
        run.caps.check_before_attempt(run.history.cost_usd)
        await take_baseline(run)
        state = await Life(run, item).live()
        run.caps.count(state)
        if run.auto_commit and state in EARNED:
            await _commit(run)
        if state is State.PARKED and run.brief.guardrails.on_escalation == "stop":
            raise Stop(StopReason.NEEDS_OWNER, f"Item {item.number} needs you, and on_escalation is stop.")
    if run.plan.all_ticked:
        raise Stop(StopReason.FINISHED, "Every box is ticked.")
    raise Stop(StopReason.NEEDS_OWNER, "All that could be done without you is done.")


async def _commit(run: Run) -> None:
    # A stop between the commit and the audit's fresh start would look like a breach.
    with anyio.CancelScope(shield=True):
        try:
            await commit_finished(run.ledger)
        except CannotCommit as refusal:
            run.ledger.notice(str(refusal))
        await run.guard.accept()


async def _until_stopped(run: Run, job: Callable[[Run], Awaitable[None]]) -> None:
    try:
        await job(run)
    except Stop as stop:
        run.halt(stop)
    except (LeopoldError, OSError) as error:
        run.halt(Stop(StopReason.ERROR, f"{error}\nOnce that is mended, drive again to go on."))
    except Exception as error:
        trace = run.ledger.folder.path / "fault.txt"
        with suppress(OSError):
            trace.write_text(traceback.format_exc(), errors="replace")
        run.halt(Stop(StopReason.ERROR, f"A fault in Leopold: {error!r}. Your work is kept. See {trace}"))
