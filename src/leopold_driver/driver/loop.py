"""The loop."""

import inspect
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio
from anyio.abc import TaskGroup

from leopold_driver.brief import Brief, Item
from leopold_driver.driver import pauses
from leopold_driver.driver.bookends import begin, end
from leopold_driver.driver.checks import take_baseline, verify_pending
from leopold_driver.driver.control.commits import CannotCommit, commit_finished
from leopold_driver.driver.events import Listener
from leopold_driver.driver.folder import StateFolder
from leopold_driver.driver.item import Life
from leopold_driver.driver.jobs import placed, remove_copies
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.notify import Notifier
from leopold_driver.driver.rulings import take_answers
from leopold_driver.driver.run import Run
from leopold_driver.driver.schedule import next_item
from leopold_driver.driver.states import EARNED, State, Stop, StopReason
from leopold_driver.driver.status import Status, as_resumed
from leopold_driver.driver.watch import ASKED_TO_STOP, glance, stay_awake, watch
from leopold_driver.errors import LeopoldError, UsageError

_LOOK_AGAIN_SECONDS = 2.0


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
                    await _until_stopped(run, _Crew(tasks).work_through_plan)
        finally:
            with anyio.CancelScope(shield=True):
                status = await end(run, notifier)
        return status


class _Crew:
    """Starts each item as soon as its needs are met and a job is free."""

    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._busy: set[str] = set()
        self._freed = anyio.Event()
        # Why no further item may start. Those under way are finished first.
        self._cap: Stop | None = None
        self._escalation: Stop | None = None

    async def work_through_plan(self, run: Run) -> None:
        if not run.plan.all_ticked:
            glance(run)
        await remove_copies(run)
        await pauses.resume(run)
        await verify_pending(run, just_passed=False)
        await _commit(run)
        while item := await self._next(run):
            await take_baseline(run)
            self._busy.add(item.key)
            self._tasks.start_soon(_until_stopped, run, partial(self._job, item))
        if run.plan.all_ticked:
            raise Stop(StopReason.FINISHED, "Every box is ticked.")
        raise self._cap or Stop(StopReason.NEEDS_OWNER, "All that could be done without you is done.")

    async def _next(self, run: Run) -> Item | None:
        while True:
            self._freed = anyio.Event()
            if len(self._busy) < run.jobs:
                await take_answers(run.ledger, run.plan.plan)
                await run.plan.refresh()
                item = next_item(run.plan.plan, run.plan.states, self._busy)
                # A new item may be a running one reworded, and two workers must not do it at once.
                intact = all(map(run.plan.plan.find, self._busy))
                self._cap = self._obstacle(run) if item and intact else None
                if item and intact and not self._cap:
                    return item
                if not self._busy:
                    return None
            # An answer, or an edit to the plan, may give a free job something to do.
            with anyio.move_on_after(_LOOK_AGAIN_SECONDS):
                await self._freed.wait()

    def _obstacle(self, run: Run) -> Stop | None:
        glance(run)
        if run.stop_after_item:
            return Stop(StopReason.STOPPED, ASKED_TO_STOP)
        return self._escalation or run.caps.take_item(run.history.cost_usd)

    async def _job(self, item: Item, run: Run) -> None:
        async with placed(run, item):
            state = await Life(run, item).live()
        run.caps.count(state)
        if state in EARNED:
            await _commit(run)
        if state is State.PARKED and run.brief.guardrails.on_escalation == "stop":
            why = f"Item {item.number} needs you, and on_escalation is stop."
            self._escalation = Stop(StopReason.NEEDS_OWNER, why)
        self._busy.remove(item.key)
        self._freed.set()


async def _commit(run: Run) -> None:
    if not run.auto_commit:
        return
    async with run.holding_workspace():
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
