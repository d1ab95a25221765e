"""What each role is told. Every list is bounded, so prompts do not grow with the plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from anyio import to_thread

from leopold_driver.brief import Decision, Item, read_decisions
from leopold_driver.driver.evidence.checks import commands_for
from leopold_driver.driver.evidence.verdict import Earned
from leopold_driver.driver.journal.guidance import is_guidance
from leopold_driver.driver.journal.values import Claim, Flag, Work
from leopold_driver.driver.plan.live import LivePlan
from leopold_driver.driver.plan.rounds import round_for_reviewer, round_for_worker
from leopold_driver.driver.roles.system_prompts import background_of
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Place
from leopold_driver.git import GitError, git
from leopold_driver.prompts import render
from leopold_driver.session import Question
from leopold_driver.text import one_line

_NEIGHBOURS = 15
_STUCK_ITEMS = 15
_NOTES = 15
_FINDINGS = 30
_FINDING_LENGTH = 200
_DECISIONS = 25
_REVIEWS = 3
_SETBACKS = 5
_SUBJECTS = 10
_SUBJECT_LENGTH = 120
_WORKER_DIFF_BYTES = 40_000
_REVIEW_DIFF_BYTES = 150_000


@dataclass(frozen=True)
class OutlineRow:
    number: int
    text: str
    state: State
    why: str


class Briefing:
    def __init__(self, ledger: Ledger, plan: LivePlan) -> None:
        self._brief = ledger.brief
        self._history = ledger.history
        self._snapshots = ledger.snapshots
        self._plan = plan
        logged = read_decisions(self._brief.decisions_path)
        # Such as those made on another machine.
        self._unjournalled = [past for past in logged if past.number not in self._history.logged]

    @property
    def decisions(self) -> list[Decision]:
        """Those that stand, but for the owner's guidance, which each conversation gets under its seal."""
        every = [*self._unjournalled, *(logged.decision for logged in self._history.logged.values())]
        standing = [decision for decision in every if decision.number not in self._history.overruled]
        return [decision for decision in standing if not is_guidance(decision)]

    @cached_property
    def background(self) -> str:
        return background_of(self._brief.plan)

    async def for_worker(self, place: Place, item: Item, skills: Mapping[str, str]) -> str:
        progress = self._history.items[item.key]
        so_far = patch = ""
        if progress.begun:
            tree = progress.settled or await place.snapshot(progress.base)
            so_far = await self._diff(Work(progress.base, tree), _WORKER_DIFF_BYTES)
        if progress.patch:
            patch = await self._diff(progress.patch, _WORKER_DIFF_BYTES)
        commands = commands_for(item, self._brief, progress.broken)
        return render(
            "worker",
            brief=self._brief,
            item=item,
            cwd=place.cwd,
            absent=place.absent,
            commands=commands,
            skills=skills,
            red={command: output for command, output in self._history.red.items() if command in commands},
            outline=self._outline(item),
            total=len(self._plan.plan.items),
            listed=self._findings(item),
            notes=self._history.notes[-_NOTES:],
            decisions=self._binding(item),
            round=round_for_worker(item, progress),
            so_far=so_far,
            patch=patch,
            left_edits=progress.left_edits,
            feedback=progress.what_went_before,
            subjects=await to_thread.run_sync(lambda: self._recent_subjects),
        )

    def for_successor(self, item: Item, last_summary: str) -> str:
        """What a worker that takes over would have known, had it made the earlier attempts."""
        progress = self._history.items[item.key]
        return render(
            "worker_takeover",
            setbacks=progress.trail.setbacks[-min(progress.failed_attempts, _SETBACKS) :],
            summary=last_summary,
            refusals=self._refusals(item),
        )

    def for_judge(self, item: Item, question: Question) -> str:
        return render(
            "judge",
            brief=self._brief,
            item=item,
            question=question,
            decisions=self._binding(item),
        )

    async def for_reviewer(
        self, place: Place, item: Item, claim: Claim, earned: Earned, flags: Sequence[Flag]
    ) -> str:
        progress = self._history.items[item.key]
        return render(
            "review",
            brief=self._brief,
            item=item,
            cwd=place.cwd,
            summary=claim.summary,
            diff=await self._diff(Work(progress.base, earned.tree), _REVIEW_DIFF_BYTES),
            left_edits=progress.left_edits,
            checks=earned.checks,
            round=round_for_reviewer(item, progress, earned.checks),
            refactoring=claim.refactoring,
            broken=progress.broken,
            revisions=progress.revisions,
            flaky=progress.trail.flaky,
            proof=progress.trail.last.proof,
            refusals=self._refusals(item),
            flags=flags,
            listed=self._findings(item),
            outline=self._outline(item),
            red=self._history.red,
            decisions=self._binding(item),
        )

    @cached_property
    def _recent_subjects(self) -> list[str]:
        """They show the repository's convention. There are none without git, or before the first commit."""
        options = ("--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%s")
        try:
            log = git("log", f"--max-count={_SUBJECTS}", *options, cwd=self._brief.workspace)
        except GitError:
            return []
        return [one_line(line.decode(errors="replace"), _SUBJECT_LENGTH) for line in log.splitlines()]

    async def _diff(self, work: Work, limit: int) -> str:
        return await to_thread.run_sync(lambda: self._snapshots.diff(work.base, work.tree, limit=limit))

    def _refusals(self, item: Item) -> list[tuple[str, ...]]:
        reviews = self._history.items[item.key].trail.reviews
        return [review.findings for review in reviews if not review.approved][-_REVIEWS:]

    def _findings(self, item: Item) -> list[str]:
        """The latest that the owner will see, but for one that has become this very item."""
        others = [finding for finding in self._history.findings.listed() if finding.key != item.key]
        return [one_line(finding.text, _FINDING_LENGTH) for finding in others[-_FINDINGS:]]

    def _outline(self, item: Item) -> list[OutlineRow]:
        items, states = self._plan.plan.items, self._plan.states
        here = next((index for index, other in enumerate(items) if other.key == item.key), 0)
        near = items[max(here - _NEIGHBOURS, 0) : here + _NEIGHBOURS + 1]
        stuck = [other for other in items if states[other.key] in (State.PARKED, State.FAILED)]
        whys = {other.key: self._history.items[other.key].why for other in stuck}
        shown = {other.number: other for other in (*near, *stuck[-_STUCK_ITEMS:])}
        return [
            OutlineRow(number, other.text, states[other.key], whys.get(other.key, ""))
            for number, other in sorted(shown.items())
        ]

    def _binding(self, item: Item) -> list[Decision]:
        """The latest decisions, the owner's and this item's own, oldest first."""
        every = self.decisions
        owners = [decision for decision in every if decision.by == "owner"]
        own = [one for one in self._history.items[item.key].decisions.values() if not is_guidance(one)]
        chosen = {*every[-_DECISIONS:], *owners[-_DECISIONS:], *own[-_DECISIONS:]}
        return sorted(chosen, key=lambda decision: decision.number)
