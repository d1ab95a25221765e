"""A rehearsal: the night's likely forks put to the real judge, and the checks tried before any work."""

from collections.abc import Sequence
from dataclasses import dataclass

import anyio
from anyio import to_thread
from pydantic import BaseModel, Field

from leopold_driver.brief import Brief, Item
from leopold_driver.driver.evidence.checks import run_check
from leopold_driver.driver.journal.activity import Listener
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.journal.values import Check
from leopold_driver.driver.plan.live import LivePlan
from leopold_driver.driver.roles.briefing import Briefing
from leopold_driver.driver.roles.budget import Budget
from leopold_driver.driver.roles.conversation import Conversations
from leopold_driver.driver.roles.judge import Course, Judgement, judge
from leopold_driver.driver.roles.role import Role
from leopold_driver.driver.states import State, Stop, StopReason
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Place
from leopold_driver.driver.workspace.places import Places
from leopold_driver.errors import LeopoldError
from leopold_driver.prompts import render
from leopold_driver.session import Option, Question, error_for, find_login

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


_SCOUT = Role("scout", "scout_system", _Prediction, tools="reading")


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
    cost_is_estimate: bool


async def rehearse(brief: Brief, listener: Listener) -> Rehearsal:
    """It knows the brief's past, but leaves no mark on it, nor on the run's budget."""
    folder = find_state(brief.plan_path)
    with folder.claim(brief.workspace, "rehearse"):
        ledger = Ledger(brief, folder, [listener], keep=False)
        plan = LivePlan(ledger)
        states = plan.states
        ahead = [item for item in brief.plan.items if not item.ticked]
        owners = [item for item in ahead if item.human or states[item.key] is State.PARKED]
        worked = [item for item in ahead if not item.tool and item not in owners]
        own = [(item, command) for item in worked for command in item.checks]
        shared = brief.guardrails.verification if ahead else ()
        commands = list(dict.fromkeys([*shared, *(command for _, command in own)]))
        login = await to_thread.run_sync(find_login, brief.guardrails.login, brief.workspace)
        budget = Budget(brief.guardrails.budget(is_billed=login.is_billed), ledger.history, afresh=True)
        conversations = Conversations(ledger, budget, login)
        places = await Places.open(ledger)
        try:
            async with places.borrow() as place:
                checks = await _try_checks(ledger, places, place, commands)
                forks, cut_short = await _judged_forks(conversations, Briefing(ledger, plan), place, worked)
        except Stop as stop:
            raise LeopoldError(f"The rehearsal stopped. {stop.detail}") from None
        finally:
            with anyio.CancelScope(shield=True):
                await conversations.pool.close()
                await places.close_launchers()
                await places.remove_copies(older_too=False)
    return Rehearsal(
        forks=tuple(forks),
        owners=tuple(owners),
        red=tuple(checks[command] for command in shared if not checks[command].passed),
        toothless=tuple((item, command) for item, command in own if checks[command].passed),
        unchecked=tuple(item for item in worked if not item.checks),
        cut_short=cut_short,
        cost_usd=budget.spent,
        cost_is_estimate=not login.is_billed,
    )


async def _try_checks(
    ledger: Ledger, places: Places, place: Place, commands: Sequence[str]
) -> dict[str, Check]:
    """Each command sees the workspace as it is now, without what the one before has written."""
    tree = await places.refresh(place)
    checks = {}
    for command in commands:
        checks[command] = await run_check(ledger, place, None, command)
        await place.show(tree)
    return checks


async def _judged_forks(
    conversations: Conversations, briefing: Briefing, place: Place, items: Sequence[Item]
) -> tuple[list[Fork], str]:
    forks = []
    try:
        for item, question in await _predict(conversations, briefing, place, items):
            forks.append(Fork(item, question, await judge(conversations, briefing, place, item, question)))
    except Stop as stop:
        if stop.reason is not StopReason.BUDGET:
            raise
        return forks, "budget_usd ran out before every fork was looked at"
    return forks, ""


async def _predict(
    conversations: Conversations, briefing: Briefing, place: Place, items: Sequence[Item]
) -> list[tuple[Item, Question]]:
    brief = conversations.ledger.brief
    found = []
    for start in range(0, len(items), _ITEMS_A_SCOUT):
        batch = items[start : start + _ITEMS_A_SCOUT]
        prompt = render(
            "scout", brief=brief, cwd=place.cwd, items=batch, decisions=briefing.decisions[-_DECISIONS:]
        )
        reply = await conversations.ask(_SCOUT, place, None, prompt, brief.guardrails.item_timeout)
        prediction = _SCOUT.answer_in(reply)
        # No prediction is not the same as no forks.
        if prediction is None:
            raise error_for(reply)
        for item in batch:
            for fork in [fork for fork in prediction.forks if fork.item == item.number][:_FORKS_AN_ITEM]:
                choices = tuple(Option(option.label, option.description) for option in fork.options)
                found.append((item, Question(fork.question, choices, False)))
    return found
