"""What the history can vouch for on the run's branch."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from leopold_driver.brief import Decision, Plan
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Landing, Progress
from leopold_driver.driver.journal.trail import Attempt, Trail
from leopold_driver.driver.journal.values import Proof
from leopold_driver.driver.report.ending import Ending, ending_of
from leopold_driver.driver.report.pull_request.mission import Mission, read_mission
from leopold_driver.driver.report.status import ItemStatus, status_of
from leopold_driver.driver.states import TICKED, State, StopReason

# A decision's number means nothing outside the run.
_CITATION = re.compile(r",? (?:as )?per (?:decision )?D\d+\b| \((?:per |see )?D\d+\)")


@dataclass(frozen=True)
class Change:
    """An item's work that stands."""

    number: int
    text: str
    # Of its first commit; empty if it has none here.
    subject: str
    summary: str
    state: State
    commits: tuple[str, ...]
    # Whether a commit that was checked is missing from the pull request.
    displaced: bool
    passed: tuple[str, ...]
    # Commands that failed on its commit, and whether each has passed since.
    red: Mapping[str, bool]
    blind: tuple[str, ...]
    # None if the history no longer has it.
    attempt: Attempt | None
    proof: Proof | None
    flaky: tuple[str, ...]
    # The commands that it broke, if it has lost its tick for that.
    broken: tuple[str, ...]
    # Those that passed with it, and fail on the final code.
    lapsed: tuple[str, ...]

    @property
    def is_verified(self) -> bool:
        if self.broken or self.lapsed:
            return False
        return self.state is State.VERIFIED and not self.displaced and bool(self.passed or self.red)

    @property
    def is_flagged(self) -> bool:
        return bool(self.attempt and self.attempt.flags)

    @property
    def needs_reader(self) -> bool:
        if self.proof and self.proof.verdict == "always_green":
            return True
        return not self.is_verified or self.is_flagged or bool(self.blind or self.flaky)


@dataclass(frozen=True)
class Facts:
    mission: Mission
    changes: list[Change]
    # Those that no change accounts for, with their subjects.
    other_commits: dict[str, str]
    decisions: list[Decision]
    not_done: list[ItemStatus]
    # Why a reviewer refused the last attempt, by the item's number.
    refusals: Mapping[int, tuple[str, ...]]
    ending: Ending
    running: bool
    # Whether the last drive ended with nothing left to do, its closing checks included.
    finished: bool

    @property
    def is_whole(self) -> bool:
        """Whether all that was planned is here, and nothing speaks against any of it."""
        if not self.finished or self.not_done or self.ending.unmet or self.ending.failed:
            return False
        return bool(self.changes) and all(change.is_verified for change in self.changes)

    @property
    def longest_list(self) -> int:
        lists = (self.changes, self.other_commits, self.decisions, self.not_done, self.ending.unmet)
        return max(1, *map(len, lists))


def facts_of(
    plan: Plan, mission: str, history: History, commits: Mapping[str, str], *, running: bool
) -> Facts:
    landings = _standing(history, commits)
    by_item: dict[str, list[Landing]] = {}
    for landing in landings:
        by_item.setdefault(landing.first, []).append(landing)
    changes = [_change(number, own, history, commits) for number, own in enumerate(by_item.values(), 1)]
    accounted_for = {landing.commit for landing in landings}
    made = [*(decision for landing in landings for decision in landing.decisions), *history.decisions]
    doubtful = {one.number: one for one in made if history.awaits_review(one)}
    return Facts(
        mission=read_mission(mission),
        changes=changes,
        other_commits={sha: subject for sha, subject in commits.items() if sha not in accounted_for},
        decisions=list(doubtful.values()),
        not_done=[
            item for item in status_of(plan, history, running=running).items if item.state not in TICKED
        ],
        refusals=dict(_refusals(plan, history)),
        ending=ending_of(history),
        running=running,
        finished=history.stop_reason is StopReason.FINISHED,
    )


def _refusals(plan: Plan, history: History) -> Iterator[tuple[int, tuple[str, ...]]]:
    for item in plan.items:
        review = history.items.get(item.key, Progress()).trail.last.review
        if review and not review.approved:
            yield item.number, review.findings


def _standing(history: History, commits: Mapping[str, str]) -> list[Landing]:
    """An earlier branch of the same name, since merged or deleted, is no part of this one."""
    assert history.branch
    named = [landing for landing in history.landings if landing.branch == history.branch.name]
    start = min((one.order for one in named if one.commit in commits), default=len(history.landings))
    return [one for one in named if not one.undone and (one.order >= start or _is_latest(one, history))]


def _is_latest(landing: Landing, history: History) -> bool:
    """Whether it is part of what this run has landed for its item."""
    progress = history.items.get(landing.key)
    return bool(progress and progress.trail.landed and landing in history.landings_of(landing.key))


def _was_last_attempt(landing: Landing, progress: Progress) -> bool:
    if landing.round:
        has_stopped = progress.state is State.FAILED and not progress.broken
        return has_stopped and landing.round == len(progress.rounds)
    return progress.state is landing.state


def _change(number: int, landings: Sequence[Landing], history: History, commits: Mapping[str, str]) -> Change:
    last = landings[-1]
    made = [landing.commit for landing in landings if landing.commit]
    present = tuple(sha for sha in made if sha in commits)
    green = [command for command in dict.fromkeys(last.verified_by) if command not in last.blind]
    progress = history.items.get(last.key, Progress())
    failing = {outcome.check.command for outcome in ending_of(history).failed}
    attempt = None
    trail = Trail()
    # Once the item is taken up again, its last attempt is no longer the one that landed.
    if _is_latest(last, history) and _was_last_attempt(last, progress):
        trail = progress.trail
        attempt = trail.last
    return Change(
        number=number,
        text=last.text,
        subject=next((commits[sha] for sha in present), ""),
        summary=_CITATION.sub("", last.summary),
        state=last.state,
        commits=present,
        displaced=len(present) < len(made),
        passed=tuple(command for command in green if command not in last.red),
        red={command: command in green for command in last.red},
        blind=last.blind,
        attempt=attempt,
        proof=trail.proof,
        flaky=tuple(progress.trail.flaky),
        broken=progress.broken,
        lapsed=tuple(command for command in green if command in failing),
    )
