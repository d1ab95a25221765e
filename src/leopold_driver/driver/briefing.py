"""What each role is told. Every list is bounded, so prompts do not grow with the plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from leopold_driver.brief import Decision, Item
from leopold_driver.driver.checks import commands_for
from leopold_driver.driver.endings import Check, Claim
from leopold_driver.driver.goalposts import Flag
from leopold_driver.driver.progress import Work
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State
from leopold_driver.prompts import render
from leopold_driver.session import Question

_NEIGHBOURS = 15
_STUCK_ITEMS = 15
_NOTES = 15
_DECISIONS = 25
_WORKER_DIFF_BYTES = 40_000
_REVIEW_DIFF_BYTES = 150_000


@dataclass(frozen=True)
class OutlineRow:
    number: int
    text: str
    state: State
    why: str


async def worker_prompt(run: Run, item: Item, skills: Mapping[str, str]) -> str:
    progress = run.history.items[item.key]
    so_far = patch = ""
    if progress.begun:
        so_far = await run.diff(progress.base, await run.snapshot_of(item), _WORKER_DIFF_BYTES)
    if progress.patch:
        patch = await run.diff(progress.patch.base, progress.patch.tree, _WORKER_DIFF_BYTES)
    commands = commands_for(run, item)
    return render(
        "worker",
        brief=run.brief,
        item=item,
        commands=commands,
        skills=skills,
        red={command: output for command, output in run.history.red.items() if command in commands},
        outline=_outline(run, item),
        total=len(run.plan.plan.items),
        notes=run.history.notes[-_NOTES:],
        decisions=_binding(run, item),
        so_far=so_far,
        patch=patch,
        feedback=progress.feedback,
    )


def judge_prompt(run: Run, item: Item, question: Question) -> str:
    return render("judge", brief=run.brief, item=item, question=question, decisions=_binding(run, item))


async def review_prompt(
    run: Run, item: Item, claim: Claim, work: Work, checks: Sequence[Check], flags: Sequence[Flag]
) -> str:
    return render(
        "review",
        brief=run.brief,
        item=item,
        summary=claim.summary,
        diff=await run.diff(work.base, work.tree, _REVIEW_DIFF_BYTES),
        checks=checks,
        flags=flags,
        outline=_outline(run, item),
        red=run.history.red,
        decisions=_binding(run, item),
    )


def _outline(run: Run, item: Item) -> list[OutlineRow]:
    items, states = run.plan.plan.items, run.plan.states
    here = next((index for index, other in enumerate(items) if other.key == item.key), 0)
    near = items[max(here - _NEIGHBOURS, 0) : here + _NEIGHBOURS + 1]
    stuck = [other for other in items if states[other.key] in (State.PARKED, State.FAILED)][-_STUCK_ITEMS:]
    whys = {other.key: run.history.items[other.key].why for other in stuck}
    shown = {other.number: other for other in (*near, *stuck)}
    return [
        OutlineRow(number, other.text, states[other.key], whys.get(other.key, ""))
        for number, other in sorted(shown.items())
    ]


def _binding(run: Run, item: Item) -> list[Decision]:
    """The latest decisions, the owner's and this item's own, oldest first."""
    every = run.decisions
    owners = [decision for decision in every if decision.by == "owner"]
    own = list(run.history.items[item.key].decisions.values())
    chosen = {*every[-_DECISIONS:], *owners[-_DECISIONS:], *own[-_DECISIONS:]}
    return sorted(chosen, key=lambda decision: decision.number)
