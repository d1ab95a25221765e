"""The loop: which item is next, and when the drive is over."""

import inspect
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio
from anyio.abc import TaskGroup

from leopold_driver.brief import Brief, Item
from leopold_driver.driver import lifecycle
from leopold_driver.driver.closing import Closing
from leopold_driver.driver.control.commits import CannotCommit, commit_finished
from leopold_driver.driver.control.commits.vetting import judge_by
from leopold_driver.driver.control.rulings import take_answers
from leopold_driver.driver.control.watch import Watch, stay_awake
from leopold_driver.driver.item import live
from leopold_driver.driver.journal.activity import Listener
from leopold_driver.driver.journal.activity_file import ActivityFile
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.notify import Notifier
from leopold_driver.driver.plan.schedule import next_item
from leopold_driver.driver.report.status import Status, as_resumed
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import EARNED, State, Stop, StopReason
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import LeopoldError, UsageError, explain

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
    began = time.time()
    folder = find_state(brief.plan_path)
    brief = as_resumed(brief, folder.history(), new_run=new_run)
    notifier = Notifier(brief)
    # A drive on a branch leaves the workspace to others.
    with folder.claim(None if brief.branch_name else brief.workspace, "drive"):
        ledger = Ledger(brief, folder, [ActivityFile(folder).hear, notifier.hear, *filter(None, [on_event])])
        run = await lifecycle.begin(ledger, new_run)
        notifier.connect(ledger, run.places.barrier)
        watch = Watch(ledger, run.plan, run.caps, began)
        try:
            with run.scope:
                async with anyio.create_task_group() as tasks:
                    for job in (watch.keep, watch.listen, partial(stay_awake, folder.path), notifier.serve):
                        tasks.start_soon(_until_stopped, run, job)
                    await _until_stopped(run, _Loop(run, watch, tasks).work_through_plan)
        finally:
            with anyio.CancelScope(shield=True):
                status = await lifecycle.end(run, notifier)
        return status


class _Loop:
    """Starts each item as soon as its needs are met and a job is free."""

    def __init__(self, run: Run, watch: Watch, tasks: TaskGroup) -> None:
        self._run = run
        self._watch = watch
        self._tasks = tasks
        self._guardrails = run.ledger.brief.guardrails
        self._auto_commit = run.ledger.brief.commits_each_item and not run.ledger.brief.branch_name
        self._is_prepared = False
        self._busy: set[str] = set()
        self._freed = anyio.Event()
        # Why no further item may start. Those under way are finished first.
        self._cap: Stop | None = None
        self._escalation: Stop | None = None

    async def work_through_plan(self) -> None:
        run = self._run
        await take_answers(run.ledger, run.plan.plan)
        if not run.plan.all_ticked:
            self._watch.glance()
        await run.places.remove_copies(older_too=True)
        await lifecycle.retry_pending(run)
        await self._commit()
        closing = Closing(run)
        while True:
            heard = len(run.ledger.history.messages)
            await self._start_items()
            while not self._cap and await closing.has_sent_work_back():
                await self._start_items()
            stop = self._cap or await closing.verdict()
            # While the night was checked and reviewed, the owner may have reopened an item or added one.
            async with run.ledger.reading_inbox:
                await run.plan.refresh()
            has_news = len(run.ledger.history.messages) > heard
            if self._cap or not (
                has_news and next_item(run.plan.plan, run.plan.states, run.plan.passed_over)
            ):
                raise stop

    async def _start_items(self) -> None:
        """Until none is left to start, and all have ended."""
        run = self._run
        while item := await self._next():
            if not (self._is_prepared or item.human):
                await lifecycle.learn_checks(run)
                self._is_prepared = True
            self._busy.add(item.key)
            self._tasks.start_soon(_until_stopped, run, partial(self._job, item))

    async def _next(self) -> Item | None:
        plan = self._run.plan
        while True:
            self._freed = anyio.Event()
            if len(self._busy) < self._guardrails.jobs:
                await plan.refresh()
                item = next_item(plan.plan, plan.states, self._busy | plan.passed_over)
                # A new item may be a running one reworded, and two workers must not do it at once.
                if not all(map(plan.plan.find, self._busy)):
                    item = None
                self._cap = self._obstacle() if item else None
                if item and not self._cap:
                    return item
                if not self._busy:
                    return None
            # An answer, or an edit to the plan, may give a free job something to do.
            with anyio.move_on_after(_LOOK_AGAIN_SECONDS):
                await self._freed.wait()

    def _obstacle(self) -> Stop | None:
        self._watch.glance()
        if stop := self._watch.stop_after_item or self._escalation:
            return stop
        budget = self._run.conversations.budget
        if not budget.has_room():
            return budget.used_up()
        return self._run.caps.take_item()

    async def _job(self, item: Item) -> None:
        state = await live(self._run, item)
        self._run.caps.count(state)
        if state in EARNED or item.repeat:
            await self._commit()
        if state is State.PARKED and self._guardrails.on_escalation == "stop":
            why = f"Item {item.number} needs you, and on_escalation is stop."
            self._escalation = Stop(StopReason.NEEDS_OWNER, why)
        self._busy.remove(item.key)
        self._freed.set()

    async def _commit(self) -> None:
        if not self._auto_commit:
            return
        drafter = self._run.places.drafter
        async with self._run.places.committing():
            try:
                await commit_finished(self._run.ledger, judge_by(drafter.hooks if drafter else None))
            except CannotCommit as refusal:
                self._run.ledger.notice(str(refusal))


async def _until_stopped(run: Run, job: Callable[[], Awaitable[None]]) -> None:
    try:
        await job()
    except Stop as stop:
        run.halt(stop)
    except (LeopoldError, OSError) as error:
        run.halt(Stop(StopReason.ERROR, f"{explain(error)}\nOnce that is mended, drive again to go on."))
    except Exception as error:
        trace = run.ledger.folder.path / "fault.txt"
        with suppress(OSError):
            trace.write_text(traceback.format_exc(), errors="replace")
        run.halt(Stop(StopReason.ERROR, f"A fault in Leopold: {error!r}. Your work is kept. See {trace}"))
