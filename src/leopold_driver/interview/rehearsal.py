"""A rehearsal: the night's likely forks put to the real judge, and the checks tried before any work."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import anyio
from pydantic import BaseModel, Field

from leopold_driver.brief import Brief, Item
from leopold_driver.driver.bookends import equip
from leopold_driver.driver.checks import run_one
from leopold_driver.driver.conversation import converse
from leopold_driver.driver.copies import Copy
from leopold_driver.driver.endings import Check
from leopold_driver.driver.events import Event, Listener
from leopold_driver.driver.folder import StateFolder
from leopold_driver.driver.forks import Course, Judgement, judge
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.live_plan import LivePlan
from leopold_driver.driver.progress import Work
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State, Stop, StopReason
from leopold_driver.errors import LeopoldError
from leopold_driver.files import remove_tree
from leopold_driver.gate import ReadOnly
from leopold_driver.prompts import render
from leopold_driver.session import Option, Question, SessionOptions, error_for
from leopold_driver.text import one_line

_ITEMS_A_SCOUT = 25
_FORKS_AN_ITEM = 4
_DECISIONS = 25


class _Option(BaseModel):
    label: str
    description: str = ""


class _Predicted(BaseModel):
    item: int = Field(description="The item's number.")
    question: str
    options: list[_Option]


class _Prediction(BaseModel):
    forks: list[_Predicted]


@dataclass(frozen=True)
class Fork:
    item: Item
    question: Question
    # None if the judge gave no verdict.
    judgement: Judgement | None

    @property
    def parks(self) -> bool:
        return self.judgement is None or self.judgement.course is Course.PARK


@dataclass(frozen=True)
class Rehearsal:
    forks: tuple[Fork, ...]
    # Items that will wait for the owner whatever the charter says: @human ones, and those parked already.
    owners: tuple[Item, ...]
    red: tuple[Check, ...]
    # Item checks that pass before any work, and so cannot tell done from not done.
    toothless: tuple[tuple[Item, str], ...]
    unchecked: tuple[Item, ...]
    # Why not every fork was looked at, if the budget ran out.
    cut_short: str
    cost_usd: float


class _Unrecorded(Ledger):
    """A rehearsal knows the brief's past, but leaves no mark on it, nor on the run's budget."""

    def _write(self, event: Event) -> Event:
        self.history.add(event)
        return event


async def rehearse(brief: Brief, listener: Listener) -> Rehearsal:
    with StateFolder(brief.plan_path).claim(brief.workspace, "rehearse"):
        ledger = _Unrecorded(brief, [listener])
        ledger.history.cost_usd = 0.0
        run = await equip(ledger, LivePlan(ledger))
        states = run.plan.states
        ahead = [item for item in brief.plan.items if not item.ticked]
        owners = [item for item in ahead if item.human or states[item.key] is State.PARKED]
        worked = [item for item in ahead if not item.tool and item not in owners]
        own = [(item, command) for item in worked for command in item.checks]
        shared = brief.guardrails.verification if ahead else ()
        commands = list(dict.fromkeys([*shared, *(command for _, command in own)]))
        try_checks = _try_in_a_copy if run.guard.lock.kernel else _try_in_place
        checks = await try_checks(run, ahead[0], commands) if commands else {}
        forks, cut_short = await _judged_forks(run, worked)
    return Rehearsal(
        forks=tuple(forks),
        owners=tuple(owners),
        red=tuple(checks[command] for command in shared if not checks[command].passed),
        toothless=tuple((item, command) for item, command in own if checks[command].passed),
        unchecked=tuple(item for item in worked if not item.checks),
        cut_short=cut_short,
        cost_usd=ledger.history.cost_usd,
    )


async def _judged_forks(run: Run, items: Sequence[Item]) -> tuple[list[Fork], str]:
    forks = []
    try:
        for item, question in await _predict(run, items):
            forks.append(Fork(item, question, await judge(run, item, question)))
    except Stop as stop:
        if stop.reason is not StopReason.BUDGET:
            raise LeopoldError(f"The rehearsal stopped. {stop.detail}") from None
        return forks, "budget_usd ran out before every fork was looked at"
    finally:
        with anyio.CancelScope(shield=True):
            await run.seats.close()
    return forks, ""


async def _predict(run: Run, items: Sequence[Item]) -> list[tuple[Item, Question]]:
    guardrails = run.brief.guardrails
    options = SessionOptions(
        cwd=run.brief.workspace,
        policy=ReadOnly(),
        model=guardrails.model,
        system_prompt=render("scout_system"),
        tools=("Read", "Grep", "Glob"),
        project_context=False,
        reply_type=_Prediction,
        max_turns=guardrails.max_turns,
    )
    found = []
    for start in range(0, len(items), _ITEMS_A_SCOUT):
        batch = items[start : start + _ITEMS_A_SCOUT]
        prompt = render("scout", brief=run.brief, items=batch, decisions=run.decisions[-_DECISIONS:])
        async with converse(run, "scout", batch[0], options) as conversation:
            reply = await conversation.ask(prompt, guardrails.item_timeout)
        # No prediction is not the same as no forks.
        if not isinstance(reply.data, _Prediction):
            raise error_for(reply)
        for item in batch:
            for fork in [fork for fork in reply.data.forks if fork.item == item.number][:_FORKS_AN_ITEM]:
                choices = tuple(Option(option.label, option.description) for option in fork.options)
                found.append((item, Question(fork.question, choices, False)))
    return found


async def _try_in_a_copy(run: Run, item: Item, commands: Sequence[str]) -> dict[str, Check]:
    """Each command sees the workspace as it is now, and the owner can go on editing meanwhile."""
    tree, checks = await run.snapshot(), {}
    copy = run.copies[item.key] = Copy(run.ledger, run.guard, secrets.token_hex(4))
    try:
        for command in commands:
            await anyio.to_thread.run_sync(copy.show, tree)
            checks[command] = await run_one(run, item, command, run.brief.guardrails.check_timeout)
    finally:
        run.copies.clear()
        remove_tree(copy.folder)
    return checks


async def _try_in_place(run: Run, _: Item, commands: Sequence[str]) -> dict[str, Check]:
    """With no kernel layer there is no copy, so whatever changes while a command runs is put back."""
    run.ledger.notice("The checks run in the workspace now. Do not save files there until they are done.")
    checks = {}
    for command in commands:
        before = await run.snapshot()
        try:
            checks[command] = await run_one(run, None, command, run.brief.guardrails.check_timeout)
        finally:
            with anyio.CancelScope(shield=True):
                await _put_back(run, Work(before, await run.snapshot(before)))
    return checks


async def _put_back(run: Run, work: Work) -> None:
    if paths := [change.path for change in await run.changes(work.base, work.tree)]:
        await anyio.to_thread.run_sync(run.ledger.snapshots.restore, work.tree, work.base)
        run.ledger.notice(
            f"Put back what changed while that ran: {one_line(', '.join(paths), 200)}."
            f" If some of it was yours: {run.patch_command(work)}"
        )
