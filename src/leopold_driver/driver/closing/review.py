"""One fresh reading of the whole change against the mission."""

import hashlib
from collections.abc import Sequence

from anyio import to_thread
from pydantic import BaseModel, Field

from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import FinalReviewed
from leopold_driver.driver.journal.values import Criterion
from leopold_driver.driver.roles.role import Role
from leopold_driver.driver.run import Run
from leopold_driver.driver.workspace.snapshots import FileChange, Snapshots
from leopold_driver.files import replace_file
from leopold_driver.prompts import render

_PROMPT_BYTES = 150_000
_FILE_BYTES = 200_000_000


class Finding(BaseModel):
    criterion: str = Field(description="One thing that must be true for the mission to be done.")
    met: bool
    evidence: str = Field(description="The files, lines or checks that show it, or what is missing.")


class FinalReview(BaseModel):
    criteria: list[Finding]
    found: list[str] | None = Field(
        default=None, description="Faults of the change as a whole that leave no criterion unmet."
    )


FINAL_REVIEWER = Role("final reviewer", "final_review_system", FinalReview, tools="reading", reviews=True)


async def review_the_whole(run: Run, landings: Sequence[Landing]) -> FinalReviewed:
    """The same code and mission are never paid for twice."""
    ledger, brief = run.ledger, run.ledger.brief
    async with run.places.borrow() as place:
        final = await run.places.refresh(place)
        changes, diff = await to_thread.run_sync(_whole_change, ledger.snapshots, landings, final)
        subject = hashlib.sha256(f"{brief.mission}\0{diff}".encode(errors="replace")).hexdigest()
        earlier = ledger.history.final_review
        if earlier and earlier.criteria and earlier.subject == subject:
            return earlier
        patch = ledger.folder.path / "whole-change.diff"
        is_long = len(diff) > _PROMPT_BYTES
        if is_long:
            replace_file(patch, diff.encode(errors="replace"), mode=0o600)
        prompt = render(
            "final_review",
            brief=brief,
            cwd=place.cwd,
            items=run.plan.plan.items,
            history=ledger.history,
            decisions=run.briefing.decisions,
            background=run.briefing.background,
            changes=changes,
            diff="" if is_long else diff,
            patch=patch if is_long else None,
        )
        try:
            reply = await run.conversations.ask(
                FINAL_REVIEWER, place, None, prompt, brief.guardrails.item_timeout
            )
        finally:
            patch.unlink(missing_ok=True)
        answer = FINAL_REVIEWER.answer_in(reply) or FinalReview(criteria=[])
        criteria = [
            Criterion(one.criterion, one.met, place.for_owner(one.evidence)) for one in answer.criteria
        ]
        record = FinalReviewed(subject, tuple(criteria), tuple(map(place.for_owner, answer.found or ())))
    ledger.record(record)
    return record


def _whole_change(
    snapshots: Snapshots, landings: Sequence[Landing], final: str
) -> tuple[list[FileChange], str]:
    """A file that only the owner has changed is no part of it."""
    touched = {change.path for one in landings for change in snapshots.changes(one.work.base, one.work.tree)}
    base = landings[0].work.base
    ours = snapshots.overlay(base, final, touched)
    changes = [change for change in snapshots.changes(base, ours) if not change.ignored]
    return changes, snapshots.diff(base, ours, limit=_FILE_BYTES)
