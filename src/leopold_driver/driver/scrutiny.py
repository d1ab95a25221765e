"""What stands between green checks and a landing: the inspection, the proof and the review."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Setback
from leopold_driver.driver.evidence.examination import Examination, Inspection
from leopold_driver.driver.evidence.proof import (
    GRACE_SECONDS,
    Patience,
    Trial,
    is_owed_a_failure,
    may_need_proof,
    prove,
    trial_for,
)
from leopold_driver.driver.evidence.verdict import Earned, needs_review
from leopold_driver.driver.journal.values import Claim, Proof
from leopold_driver.driver.roles.reviewer import REVIEWER, review
from leopold_driver.driver.run import Run
from leopold_driver.driver.workspace.place import Place
from leopold_driver.processes.task_group import plain_task_group
from leopold_driver.prompts import render

# A proof that is this quick comes first, which may save asking the reviewer twice.
_QUICK_SECONDS = 5.0
# Until then the workers' own processes need the cores, to start up.
_WORKERS_HEAD_START_SECONDS = 1.5


class Scrutiny:
    def __init__(self, run: Run, place: Place, item: Item, examination: Examination) -> None:
        self._run = run
        self._place = place
        self._item = item
        self._examination = examination
        self._guardrails = run.ledger.brief.guardrails
        self._progress = run.ledger.history.items[item.key]

    @asynccontextmanager
    async def getting_ready(self) -> AsyncIterator[None]:
        """While the worker waits for its model, start the reviewer's process and make a copy for proof."""
        waiting = anyio.CancelScope()

        async def get_ready() -> None:
            with waiting:
                await anyio.sleep(_WORKERS_HEAD_START_SECONDS)
            if self._guardrails.review and not waiting.cancel_called:
                await self._run.conversations.start_early(REVIEWER, self._place)
            if may_need_proof(self._item, self._guardrails) and not waiting.cancel_called:
                await self._run.places.make_spare(self._progress.base)

        async with plain_task_group() as tasks:
            tasks.start_soon(get_ready)
            yield
            waiting.cancel()

    async def objection(self, earned: Earned, claim: Claim | None) -> Setback | None:
        """None if the work may land. A @tool item has no claim, and gets no reviewer."""
        inspection = await self._examination.inspect(earned.tree)
        if isinstance(inspection, Setback):
            return inspection
        trial = await trial_for(self._run.ledger, self._item, earned, self._run.places.probe.blind)
        is_reviewed = claim is not None and self._needs_review(claim, earned, inspection)
        if claim and is_reviewed and trial and (not trial.tests or trial.seconds > _QUICK_SECONDS):
            return await self._review_while_proving(claim, earned, inspection, trial)
        if trial and (trial.tests or trial.seconds < GRACE_SECONDS):
            patience = Patience()
            patience.begin_waiting()
            proof = await self._prove(trial, patience)
            if setback := self._want_of_proof(trial, proof, claim):
                return setback
            is_reviewed |= proof.verdict == "always_green" and self._guardrails.proof == "require"
        if claim and is_reviewed:
            return await self._review(claim, earned, inspection)
        return None

    async def _review_while_proving(
        self, claim: Claim, earned: Earned, inspection: Inspection, trial: Trial
    ) -> Setback | None:
        proofs: list[Proof] = []
        patience = Patience()

        async def keep_proof() -> None:
            proofs.append(await self._prove(trial, patience))

        async with plain_task_group() as tasks:
            tasks.start_soon(keep_proof)
            refusal = await self._review(claim, earned, inspection)
            patience.begin_waiting()
        (proof,) = proofs
        if refusal or proof.verdict != "always_green":
            return refusal
        return self._want_of_proof(trial, proof, claim) or await self._review(claim, earned, inspection)

    async def _prove(self, trial: Trial, patience: Patience) -> Proof:
        async with self._run.places.scratch() as scratch:
            return await prove(self._run.ledger, scratch, self._item, trial, patience)

    async def _review(self, claim: Claim, earned: Earned, inspection: Inspection) -> Setback | None:
        run, place, item = self._run, self._place, self._item
        prompt = await run.briefing.for_reviewer(place, item, claim, earned, inspection.flags)
        return await review(run.conversations, place, item, prompt)

    def _needs_review(self, claim: Claim, earned: Earned, inspection: Inspection) -> bool:
        progress = self._progress
        is_flaky = any(check.flaky for check in earned.checks)
        has_a_past = progress.refused or progress.left_edits or bool(progress.broken)
        return needs_review(
            always=self._guardrails.review,
            flags=inspection.flags,
            changed_files=inspection.changed_files,
            in_doubt=has_a_past or claim.tree == progress.start or is_flaky,
        )

    def _want_of_proof(self, trial: Trial, proof: Proof, claim: Claim | None) -> Setback | None:
        if self._guardrails.proof != "require" or proof.verdict != "always_green":
            return None
        if not is_owed_a_failure(self._item, trial, refactoring=bool(claim and claim.refactoring)):
            return None
        feedback = render("always_green", tests=trial.tests, checks=trial.checks)
        return Setback("its tests pass without its change (always_green), and proof is required", feedback)
