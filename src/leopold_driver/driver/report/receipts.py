"""A receipt for each item that the run worked on."""

import shlex
from collections.abc import Collection, Mapping, Sequence

from leopold_driver.brief import Brief, Decision
from leopold_driver.driver.history import History
from leopold_driver.driver.progress import Work
from leopold_driver.driver.report.evidence import diffstats, transcripts
from leopold_driver.driver.report.trail import Trail
from leopold_driver.driver.report.values import Change, Receipt, Step
from leopold_driver.driver.states import State
from leopold_driver.driver.status import ItemStatus
from leopold_driver.session.binary import claude_command
from leopold_driver.text import counted, duration

_SINCE_REOPENED = "none since it was reopened"


def receipts_of(
    brief: Brief,
    items: Mapping[str, ItemStatus],
    trails: Mapping[str, Trail],
    history: History,
    decisions: Sequence[Decision],
    running: bool,
) -> tuple[Receipt, ...]:
    begun = {key: item for key, item in items.items() if key in trails and trails[key].work}
    begun |= {
        key: _dropped(trail, history, key) for key, trail in trails.items() if trail.work and key not in items
    }
    works = {key: _works(history, key, trails[key]) for key in begun}
    stats = diffstats(brief, {work for own in works.values() for _, work in own})
    kept = transcripts()
    receipts = []
    for key, item in begun.items():
        trail = trails[key]
        conversations = _conversations(brief, trail.sessions, kept)
        receipts.append(
            Receipt(
                item=item,
                standing=_standing(item, trail),
                effort=_effort(item, trail, in_turn=running and trail.at_work),
                summary=trail.proof.summary,
                changes=tuple(Change(where, work, stats.get(work)) for where, work in works[key]),
                checks=tuple(trail.proof.checks.values()),
                no_change="undone" if trail.undone else "none on record",
                no_checks=_SINCE_REOPENED if trail.reopened else "none ran",
                review=trail.proof.review or (_SINCE_REOPENED if trail.reopened else "none"),
                flags=trail.proof.flags,
                denied=tuple(dict.fromkeys(trail.denied)),
                setbacks=tuple(trail.setbacks),
                decisions=tuple(
                    _decided(one, history) for one in decisions if history.decided_for[one.number] == key
                ),
                conversations=conversations,
                lost_conversations=len(trail.sessions) - len(conversations),
                spans=(*trail.work, *trail.waits),
            )
        )
    return tuple(receipts)


def _dropped(trail: Trail, history: History, key: str) -> ItemStatus:
    """An item that was reworded or deleted still cost money, and its work may still be there."""
    progress = history.items[key]
    return ItemStatus(trail.number, trail.text, progress.state, "no longer in the plan", progress.cost_usd)


def _works(history: History, key: str, trail: Trail) -> list[tuple[str, Work]]:
    works = [
        (f"committed as {landing.commit[:7]}" if landing.commit else "in the workspace", landing.work)
        for landing in history.landings_of(key)
        if trail.landed
    ]
    return works + history.unlanded(key)


def _standing(item: ItemStatus, trail: Trail) -> str:
    if item.state is State.UNVERIFIED:
        return f"ticked unverified: {item.why or 'no check ran for it'}"
    return ": ".join(filter(None, (item.state, item.why or ("you reopened it" if trail.reopened else ""))))


def _effort(item: ItemStatus, trail: Trail, *, in_turn: bool) -> str:
    worked, waited = (sum(span.end - span.start for span in spans) for spans in (trail.work, trail.waits))
    unknown = " and a killed turn of unknown cost" if trail.uncosted_turns > in_turn else ""
    waiting = f", {duration(waited)} of it waiting" if trail.waits else ""
    return f"{counted(trail.attempts, 'attempt')}; ${item.cost_usd:.2f}{unknown}; {duration(worked)}{waiting}"


def _decided(decision: Decision, history: History) -> str:
    overruled = ", since overruled" if decision.number in history.overruled else ""
    return f"D{decision.number}, by the {decision.by}{overruled}: {decision.fork} → {decision.decision}"


def _conversations(brief: Brief, sessions: Sequence[str], kept: Collection[str]) -> tuple[Step, ...]:
    go_there = f"cd {shlex.quote(str(brief.workspace))}"
    return tuple(
        Step(
            f"Open conversation {place} of {len(sessions)}" if sessions[1:] else "Open its conversation",
            f"{go_there} && {claude_command()} --resume {shlex.quote(session)}",
        )
        for place, session in enumerate(sessions, start=1)
        if session in kept
    )
