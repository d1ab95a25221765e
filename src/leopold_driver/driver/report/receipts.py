"""A receipt for each item that the run worked on."""

import shlex
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from leopold_driver.brief import Brief, Decision
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.journal.trail import Trail
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.report import explanations
from leopold_driver.driver.report.lookups import diffstats, transcripts
from leopold_driver.driver.report.status import ItemStatus, with_evidence
from leopold_driver.driver.report.strength import strength_of
from leopold_driver.driver.report.values import Diffstat, Receipt, Step
from leopold_driver.driver.states import State
from leopold_driver.session.binary import claude_command
from leopold_driver.text import cost_in_words, counted, duration


def receipts_of(
    brief: Brief, folder: StateFolder, items: Mapping[str, ItemStatus], history: History, running: bool
) -> tuple[Receipt, ...]:
    worked = {key: progress for key, progress in history.items.items() if progress.trail.work}
    begun = {key: item for key, item in items.items() if key in worked}
    begun |= {key: _dropped(progress, history) for key, progress in worked.items() if key not in items}
    works = {key: _works(history, key) for key in begun}
    stats = diffstats(folder.snapshots(brief.workspace), {work for own in works.values() for _, work in own})
    kept = transcripts()
    receipts = []
    for key, item in begun.items():
        trail = worked[key].trail
        if running:
            trail = _until_now(trail)
        conversations = _conversations(brief, trail.sessions, kept)
        decisions = [one for one in history.decisions if history.logged[one.number].key == key]
        receipts.append(
            Receipt(
                item=item,
                strength=strength_of(item, trail, history.outcomes),
                evidence=tuple(explanations.evidence(item, trail)),
                standing=_standing(item, trail),
                effort=_effort(
                    item, trail, in_turn=running and trail.at_work, is_estimate=history.cost_is_estimate
                ),
                summary=trail.last.summary,
                changes=tuple(Diffstat(where, work, stats.get(work)) for where, work in works[key]),
                checks=tuple(trail.last.checks.values()),
                blind=trail.last.blind,
                no_change="undone" if trail.undone else "none on record",
                no_checks=explanations.SINCE_REOPENED if trail.reopened else "none ran",
                reviews=tuple(explanations.reviews(trail)),
                flags=tuple((flag.path, flag.why) for flag in trail.last.flags),
                denied=tuple(dict.fromkeys(trail.denied)),
                setbacks=tuple(explanations.setbacks(trail)),
                outputs=tuple(explanations.outputs(trail)),
                decisions=tuple(_decided(decision, history) for decision in decisions),
                conversations=conversations,
                lost_conversations=len(trail.sessions) - len(conversations),
                spans=(*trail.work, *trail.waits),
            )
        )
    return tuple(sorted(receipts, key=lambda receipt: receipt.strength.rank))


def _until_now(trail: Trail) -> Trail:
    later = replace(trail, work=list(trail.work), waits=list(trail.waits))
    later.reach(time.time())
    return later


def _dropped(progress: Progress, history: History) -> ItemStatus:
    """An item that was reworded or deleted still cost money, and its work may still be there."""
    why = "no longer in the plan"
    item = ItemStatus(progress.number, progress.text, progress.state, why, progress.trail.cost_usd)
    return with_evidence(item, progress, history)


def _works(history: History, key: str) -> list[tuple[str, Work]]:
    landings = history.landings_of(key) if history.items[key].trail.landed else []
    return [(landing.where, landing.work) for landing in landings] + history.unlanded(key)


def _standing(item: ItemStatus, trail: Trail) -> str:
    if item.state is State.UNVERIFIED:
        return f"ticked unverified: {item.why or 'no check ran for it'}"
    return ": ".join(filter(None, (item.state, item.why or ("you reopened it" if trail.reopened else ""))))


def _effort(item: ItemStatus, trail: Trail, *, in_turn: bool, is_estimate: bool) -> str:
    worked, waited = (sum(span.end - span.start for span in spans) for spans in (trail.work, trail.waits))
    unknown = " and a killed turn of unknown cost" if trail.uncosted_turns > in_turn else ""
    waiting = f", {duration(waited)} of it waiting" if trail.waits else ""
    cost = cost_in_words(item.cost_usd, is_estimate=is_estimate)
    return f"{counted(trail.attempts, 'attempt')}; {cost}{unknown}; {duration(worked)}{waiting}"


def _decided(decision: Decision, history: History) -> str:
    since = ""
    if decision.number in history.overruled:
        since = ", since overruled"
    elif decision.number in history.accepted:
        since = ", since accepted"
    return f"D{decision.number}, by the {decision.by}{since}: {decision.fork} → {decision.decision}"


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
