"""The records of the work on an item, from its start to its review."""

from leopold_driver.driver.journal.records.event import Event
from leopold_driver.driver.journal.values import Check, Claim, Flag, Goal, Proof, Work
from leopold_driver.text import listed


class ItemStarted(Event, frozen=True):
    text: str
    checks: tuple[str, ...]
    # Its `tree` holds the set-aside work that came back.
    work: Work
    # Set-aside work that no longer applies.
    patch: Work | None = None
    copy: str | None = None

    def words(self) -> str:
        return f"started: {self.text}"


class ItemRebased(Event, frozen=True):
    work: Work
    # The work as it was, if parts of it conflicted and were dropped.
    dropped: Work | None = None

    def words(self) -> str:
        return "other changes came meanwhile, and it is now on top of them"


class AttemptStarted(Event, frozen=True):
    attempt: int
    of: int

    def words(self) -> str:
        return f"attempt {self.attempt} of {self.of}"


class AttemptFailed(Event, frozen=True):
    why: str
    feedback: str
    blameless: bool = False

    def words(self) -> str:
        return f"{'back to the worker' if self.blameless else 'attempt failed'}: {self.why}"


class Reported(Event, frozen=True):
    status: str
    summary: str
    claim: Claim | None = None

    def words(self) -> str:
        return f"the worker says {self.status}: {self.summary}"


class Checked(Event, frozen=True):
    check: Check

    def words(self) -> str:
        if self.check.flaky:
            return f"check passed when run again, so it is flaky: {self.check.command}"
        return f"check {'passed' if self.check.passed else 'failed'}: {self.check.command}"


class Proved(Event, frozen=True):
    proof: Proof

    def words(self) -> str:
        return ": ".join(filter(None, ("proof", self.proof.verdict, self.proof.why)))


class Flagged(Event, frozen=True):
    flags: tuple[Flag, ...]

    def words(self) -> str:
        return "flagged: " + listed([f"{flag.path} ({flag.why})" for flag in self.flags])


class Reviewed(Event, frozen=True):
    approved: bool
    findings: tuple[str, ...]

    def words(self) -> str:
        if self.approved:
            return "review approved"
        return f"not approved: {'; '.join(self.findings)}"


class Found(Event, frozen=True):
    """What a role noticed outside its item, and left alone."""

    role: str
    texts: tuple[str, ...]

    def words(self) -> str:
        return f"the {self.role} noticed: {'; '.join(self.texts)}"


class RoundStarted(Event, frozen=True):
    round: int
    of: int
    # Where the round starts from.
    goal: Goal

    def words(self) -> str:
        return f"round {self.round} of {self.of}"
