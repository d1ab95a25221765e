"""The wording of each part of a pull request's text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from leopold_driver.brief import Decision
from leopold_driver.brief.markdown import Block, strip_comments
from leopold_driver.driver.report.ending import criteria
from leopold_driver.driver.report.pull_request.facts import Change, Facts
from leopold_driver.driver.report.pull_request.public import Public
from leopold_driver.driver.report.status import ItemStatus
from leopold_driver.driver.states import State
from leopold_driver.text import at_most, counted, listed

_MOST_PARAGRAPHS = 6
_PROOFS = {
    "red_to_green": "Its checks fail without the change (`red_to_green`):",
    "always_green": "**Its checks pass without the change too** (`always_green`):",
    None: "Not shown to fail without the change:",
}
_NOT_DONE = {
    State.FAILED: "Tried, and given up",
    State.PARKED: "Waits for a person",
    State.PENDING: "Included, but a check still fails",
    State.RUNNING: "Under way",
    State.WAITING: "Waits for other work",
    State.OPEN: "Still to do",
}


@dataclass(frozen=True)
class Detail:
    """How many characters a sentence may take, and how many entries a list."""

    width: int
    entries: int
    descriptions: bool

    @property
    def names(self) -> int:
        """How many commands or files one change may list."""
        return self.width // 25


@dataclass(frozen=True)
class Parts:
    facts: Facts
    public: Public
    detail: Detail

    def all(self) -> dict[str, str]:
        return {
            "summary": "\n\n".join(self._summary()),
            "decisions": "\n\n".join(self._decisions()),
            "not-done": "\n\n".join(self._not_done()),
            "changes": "\n\n".join(self._changes()),
            "evidence": "\n\n".join(self._evidence()),
        }

    def _summary(self) -> Iterator[str]:
        yield from self._paragraphs(self.facts.mission.purpose)
        yield (
            "An AI agent (Claude Code) wrote these changes, working unattended through a plan. Leopold, the"
            " tool that drove it, ran the checks itself and made this text from its records."
        )
        changes = self.facts.changes
        counts = [f"{sum(one.is_verified for one in changes)} of {counted(len(changes), 'change')} verified"]
        ending = self.facts.ending
        if ending.unmet:
            counts.insert(0, f"{criteria(len(ending.unmet))} not met")
        if ending.failed:
            counts.append(f"{counted(len(ending.failed), 'check')} failing on the final code")
        if flagged := sum(change.is_flagged for change in changes):
            counts.append(f"{flagged} with edits to look at closely")
        if self.facts.other_commits:
            counts.append(f"{counted(len(self.facts.other_commits), 'other commit')} not checked")
        if self.facts.decisions:
            counts.append(f"{counted(len(self.facts.decisions), 'decision')} to review")
        if self.facts.not_done:
            counts.append(f"{counted(len(self.facts.not_done), 'planned item')} not done")
        yield f"**{'; '.join(counts)}.**"
        if self.facts.running:
            yield "The agent is still at work, so more commits may follow."
        yield from self._issue()

    def _issue(self) -> Iterator[str]:
        mission = self.facts.mission
        if not mission.issue_url:
            return
        if mission.covers_issue and self.facts.is_whole:
            yield f"Closes {mission.issue_url}"
        else:
            yield f"Part of {mission.issue_url}, which merging this leaves open."

    def _decisions(self) -> Iterator[str]:
        decisions = self.facts.decisions
        if not decisions:
            return
        yield "The plan left these questions open, and a model settled them without asking anyone."
        gravest_first = sorted(decisions, key=lambda decision: decision.reversible is not False)
        yield "\n".join(map(self._decision, gravest_first[: self.detail.entries]))
        yield from self._left_out(len(decisions), "decision")

    def _decision(self, decision: Decision) -> str:
        lines = [f"- {self._prose(decision.fork)}", f"  - **Chosen:** {self._prose(decision.decision)}"]
        if decision.why:
            lines.append(f"  - **Why:** {self._prose(decision.why)}")
        if decision.reversible is False:
            lines.append("  - **This cannot be undone.**")
        elif decision.reversal and self.detail.descriptions:
            lines.append(f"  - **To reverse it:** {self._prose(decision.reversal)}")
        return "\n".join(lines)

    def _not_done(self) -> Iterator[str]:
        yield from self._unmet()
        items = sorted(self.facts.not_done, key=lambda item: list(_NOT_DONE).index(item.state))
        if items:
            yield "\n".join(map(self._unfinished, items[: self.detail.entries]))
            yield from self._left_out(len(items), "item")
        if self.facts.mission.left_out:
            yield "Left out on purpose:"
            yield from self._paragraphs(self.facts.mission.left_out)

    def _unmet(self) -> Iterator[str]:
        unmet = self.facts.ending.unmet
        if not unmet:
            return
        yield "A second AI agent read the whole change, and found these goals not met:"
        for one in unmet[: self.detail.entries]:
            yield f"- **Not met:** {self._prose(one.criterion)}\n  - {self._prose(one.evidence)}"
        yield from self._left_out(len(unmet), "goal")

    def _unfinished(self, item: ItemStatus) -> str:
        if item.broken:
            return f"- **Included, but it breaks {self._commands(item.broken)}:** {self._prose(item.text)}"
        line = f"- **{_NOT_DONE[item.state]}:** {self._prose(item.text)}"
        # The other reasons are advice to the owner, or count items as the plan does.
        if item.why and item.state in (State.FAILED, State.PARKED):
            reasons = at_most([item.why, *self.facts.refusals.get(item.number, ())], self.detail.names)
            return line + "".join(f"\n  - {self._prose(reason)}" for reason in reasons)
        return line

    def _changes(self) -> Iterator[str]:
        shown = sorted(self._most_pressing(), key=lambda change: change.number)
        if self.detail.descriptions and any(change.summary for change in shown):
            yield "Each is given as it was asked for, and then in the agent's own words."
        for change in shown:
            line = f"- {self._prose(change.text)} ({_where(change)})"
            if change.summary and self.detail.descriptions:
                line += f"\n  > {self._prose(change.summary)}"
            yield line
        yield from self._left_out(len(self.facts.changes), "change")
        others = list(self.facts.other_commits.items())
        if others:
            yield "These commits come along too, and nothing in this text vouches for them:"
            yield "\n".join(f"- {sha[:7]} {self._prose(text)}" for sha, text in others[: self.detail.entries])
            yield from self._left_out(len(others), "commit")

    def _evidence(self) -> Iterator[str]:
        shown = self._most_pressing()
        if not shown:
            return
        yield "Verified means that the commands named passed with the change in place, and no more than that."
        yield from self._final_code()
        lines = []
        for change in shown:
            name = self.public.prose(change.text, min(self.detail.width, 100))
            lines.append(f"- **{_standing(change)}:** {name} ({_where(change)})")
            lines += [f"  - {finding}" for finding in self._findings(change)]
        yield "\n".join(lines)
        yield from self._left_out(len(self.facts.changes), "change")

    def _final_code(self) -> Iterator[str]:
        """An outcome's `why` is left out, since it is advice to the owner, in the plan's numbers."""
        ending = self.facts.ending
        if not ending.outcomes:
            return
        checks = [outcome.check for outcome in ending.named]
        groups = {
            "**Failing:**": [check.command for check in checks if not check.passed],
            "Passed only when run again:": [check.command for check in checks if check.flaky],
            "Passed, and run only at the end:": [
                one.command for one in checks if one.passed and not one.flaky
            ],
        }
        named = [f"{label} {self._commands(commands)}." for label, commands in groups.items() if commands]
        yield " ".join([ending.held, *named])

    def _findings(self, change: Change) -> Iterator[str]:
        if change.displaced:
            yield "The commit that was checked is not here. It was rewritten, dropped or merged already."
            return
        if change.broken:
            yield f"**It breaks** {self._commands(change.broken)}, and has not been mended."
        if change.lapsed:
            yield f"**Fails on the final code:** {self._commands(change.lapsed)}"
        if change.passed:
            yield f"Passed: {self._commands(change.passed)}"
        if still_red := [command for command, healed in change.red.items() if not healed]:
            yield f"**Failed**, as before this work began: {self._commands(still_red)}"
        if healed := [command for command, healed in change.red.items() if healed]:
            yield f"Failed at this commit, as before it, and passed later: {self._commands(healed)}"
        if change.blind:
            yield f"Not counted, as it does not see the changed code: {self._commands(change.blind)}"
        if change.flaky:
            yield f"Flaky, as it passed only when run again: {self._commands(change.flaky)}"
        if change.proof:
            yield f"{_PROOFS[change.proof.verdict]} {self._prose(change.proof.why)}"
        if change.attempt is None:
            yield "From an earlier run or attempt: its proof, review and any edits to look at are not shown."
            return
        flags = [f"{self._code(flag.path)} ({self._prose(flag.why)})" for flag in change.attempt.flags]
        if flags:
            yield f"**Look closely at** {listed(flags, self.detail.names)}"
        review = change.attempt.review
        verdict = f"Review by a second AI agent: {review or 'none'}"
        if review and review.findings:
            verdict += f": {self._prose('; '.join(review.findings))}"
        yield verdict

    def _most_pressing(self) -> list[Change]:
        ordered = sorted(self.facts.changes, key=lambda change: (change.is_verified, not change.needs_reader))
        return ordered[: self.detail.entries]

    def _left_out(self, total: int, noun: str) -> Iterator[str]:
        if total > self.detail.entries:
            yield f"There is no room here for {counted(total - self.detail.entries, f'more {noun}')}."

    def _paragraphs(self, blocks: Sequence[Block]) -> list[str]:
        paragraphs = ["- " * block.opens_bullet + self._prose(strip_comments(block.text)) for block in blocks]
        return at_most(paragraphs, _MOST_PARAGRAPHS)

    def _commands(self, commands: Iterable[str]) -> str:
        return listed([self._code(command) for command in commands], self.detail.names)

    def _prose(self, text: str) -> str:
        return self.public.prose(text, self.detail.width)

    def _code(self, text: str) -> str:
        return self.public.code(text, self.detail.width)


def _where(change: Change) -> str:
    if change.commits:
        return ", ".join(sha[:7] for sha in change.commits)
    if change.displaced:
        return "its commit is not here"
    return "no commit was needed"


def _standing(change: Change) -> str:
    if change.is_verified:
        return "Verified"
    if change.displaced:
        return "Not verified as it stands"
    if change.broken:
        return "Not verified, it breaks a check"
    if change.lapsed:
        return "Not verified as it stands, a check no longer passes"
    if change.state is State.OPEN:
        return "Not verified, its goal is only partly met"
    if change.state is State.PENDING:
        return "Not verified, a check fails"
    return "Not verified, no check covers it"
