"""One item's life: snapshot, worker, checks, review, tick."""

from collections.abc import Sequence

import anyio

from leopold_driver.brief import Item
from leopold_driver.brief.skills import STUCK
from leopold_driver.driver import custody
from leopold_driver.driver.checks import (
    Check,
    commands_for,
    earned_by,
    record_check,
    run_checks,
    run_one,
    verify_pending,
)
from leopold_driver.driver.endings import Claim, Earned, Held, Setback
from leopold_driver.driver.events import Kind
from leopold_driver.driver.goalposts import Flag, moved_goalposts
from leopold_driver.driver.history import Work
from leopold_driver.driver.review import review
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State
from leopold_driver.driver.worker import Worker, hire
from leopold_driver.gate import protected
from leopold_driver.prompts import render


class Life:
    def __init__(self, run: Run, item: Item) -> None:
        self._run = run
        self._item = item
        self._progress = run.history.items[item.key]
        # An item that names a red command as its own check has taken it on.
        self._excused = set(run.history.red) - set(item.checks)
        self._asked_for_green = False
        self._worked = False
        self._last_seen = ""

    async def live(self) -> State:
        run, item = self._run, self._item
        if item.human:
            await custody.hold(run, item, Held(State.PARKED, "This one is yours to do.", fork=item.text))
            return State.PARKED
        await custody.take_up(run, item)
        self._last_seen = self._progress.paused_at or ""
        ending = await (self._run_tool(item.tool) if item.tool else self._work())
        if breach := await run.guard.audit():
            raise await custody.breached(run, breach)
        if isinstance(ending, Held):
            await custody.set_aside(run, item, ending)
        else:
            await custody.land(run, item, ending)
            if ending.state is State.VERIFIED:
                await verify_pending(run, just_passed=True)
        return ending.state

    async def _work(self) -> Earned | Held:
        run, item, progress = self._run, self._item, self._progress
        most = run.brief.guardrails.max_attempts
        why = "its attempts are used up"
        async with hire(run, item) as worker:
            while progress.failed_attempts < most:
                run.caps.check_before_attempt(run.history.cost_usd)
                run.ledger.record(Kind.ATTEMPT_STARTED, item, attempt=progress.failed_attempts + 1, of=most)
                ending = await self._prove(await worker.attempt(), worker)
                if isinstance(ending, Held):
                    return ending
                run.caps.attempts += 1
                if isinstance(ending, Earned):
                    return ending
                why = ending.why
                run.ledger.record(Kind.ATTEMPT_FAILED, item, why=why, feedback=ending.feedback)
        return Held(State.FAILED, why)

    async def _run_tool(self, command: str) -> Earned | Held:
        """A command gets one attempt: with no worker to mend anything, a second would only repeat it."""
        run, item = self._run, self._item
        run.caps.attempts += 1
        run.ledger.record(Kind.ATTEMPT_STARTED, item, attempt=1, of=1)
        ran = await run_one(run, item, command, run.brief.guardrails.item_timeout)
        record_check(run, Kind.CHECKED, item, ran)
        if not ran.passed:
            return Held(State.FAILED, _red([ran]))
        checks = [ran, *await run_checks(run, item, commands_for(run, item))]
        tree = await run.snapshot(self._progress.base)
        if setback := await self._trespass(tree):
            return Held(State.FAILED, setback.why)
        await self._flag(tree)
        state = earned_by(checks, self._excused)
        return _earned(state, tree, "", checks) if state else Held(State.FAILED, _red(checks))

    async def _prove(self, claim: Claim | Setback | Held, worker: Worker) -> Earned | Setback | Held:
        if not isinstance(claim, Claim):
            return claim
        run, item, base = self._run, self._item, self._progress.base
        # What the checks themselves leave behind is no sign of work.
        self._worked |= claim.tree != self._last_seen
        in_doubt = not self._worked or claim.tree == base or self._progress.refused
        checks = await run_checks(run, item, commands_for(run, item))
        self._excused -= {check.command for check in checks if check.passed}
        tree = self._last_seen = await run.snapshot(base) if checks else claim.tree
        if setback := await self._trespass(tree):
            return setback
        state = earned_by(checks, self._excused)
        if state is None:
            skill = worker.skills.get(STUCK)
            return Setback(
                _red(checks), render("checks_failed", checks=checks, excused=self._excused, skill=skill)
            )
        if state is State.PENDING and not self._asked_for_green and self._is_last():
            self._asked_for_green = True
            return await self._prove(
                await worker.try_also(render("turn_green", checks=checks), claim), worker
            )
        flags = await self._flag(tree)
        if (run.brief.guardrails.review or in_doubt or flags) and (
            setback := await review(run, item, claim, Work(base, tree), checks, flags)
        ):
            return setback
        return _earned(state, tree, claim.notes, checks)

    async def _trespass(self, tree: str) -> Setback | None:
        globs = self._run.brief.guardrails.protect
        if not globs:
            return None
        changes = await self._run.changes(self._progress.base, tree)
        paths = [change.path for change in changes if protected(globs, change.path)]
        if not paths:
            return None
        diff = await self._run.diff(self._progress.base, tree, 20_000, paths)
        return Setback(f"it changed a protected path: {', '.join(paths)}", render("protected", diff=diff))

    async def _flag(self, tree: str) -> list[Flag]:
        run, work = self._run, Work(self._progress.base, tree)
        commands = commands_for(run, self._item)
        flags = await anyio.to_thread.run_sync(moved_goalposts, run.ledger.snapshots, work, commands)
        if flags:
            run.ledger.record(Kind.FLAGGED, self._item, flags=[vars(flag) for flag in flags])
        return flags

    def _is_last(self) -> bool:
        """Whether no other worker is sure to come, who might turn a red command green."""
        plan = self._run.plan
        states = plan.states | {self._item.key: State.PENDING}
        return not any(
            states[other.key] in (State.OPEN, State.WAITING)
            and not (other.human or other.tool)
            and not any(states.get(key) in (State.PARKED, State.FAILED) for key in other.after)
            for other in plan.plan.items
        )


def _red(checks: Sequence[Check]) -> str:
    return "; ".join(f"`{check.command}` failed ({check.result})" for check in checks if not check.passed)


def _earned(state: State, tree: str, notes: str, checks: Sequence[Check]) -> Earned:
    reasons = {
        State.UNVERIFIED: "the brief has no check for it",
        State.PENDING: f"{_red(checks)}, as it has since before the run",
    }
    green = tuple(check.command for check in checks if check.passed)
    return Earned(state, reasons.get(state, ""), tree, notes, green)
