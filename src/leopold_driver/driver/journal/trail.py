"""What an item has been through in this run, for its receipt."""

from dataclasses import dataclass, field, replace

from leopold_driver.driver.journal.values import Check, Flag, Proof


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    # Why the item was waiting; empty for work.
    wait: str = ""


@dataclass(frozen=True)
class Verdict:
    """One review."""

    approved: bool
    findings: tuple[str, ...]

    def __str__(self) -> str:
        return "approved" if self.approved else "not approved"


@dataclass
class Attempt:
    """What one attempt has to show."""

    summary: str = ""
    checks: dict[str, Check] = field(default_factory=dict)
    review: Verdict | None = None
    blind: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    proof: Proof | None = None


@dataclass(frozen=True)
class Failure:
    """Why the item went back to its worker."""

    why: str
    # Those that had failed, with their output.
    checks: tuple[Check, ...] = ()


@dataclass
class Trail:
    attempts: int = 0
    last: Attempt = field(default_factory=Attempt)
    cost_usd: float = 0.0
    # Turns that are under way, or that were killed before their cost was known.
    uncosted_turns: int = 0
    landed: bool = False
    reopened: bool = False
    undone: bool = False
    setbacks: list[Failure] = field(default_factory=list)
    reviews: list[Verdict] = field(default_factory=list)
    # The commands that failed and then passed on the same code, with the failure's output.
    flaky: dict[str, str] = field(default_factory=dict)
    # Of the work that it had landed when it was sent back.
    earlier_proof: Proof | None = None
    denied: list[tuple[str, str]] = field(default_factory=list)
    sessions: list[str] = field(default_factory=list)
    work: list[Span] = field(default_factory=list)
    waits: list[Span] = field(default_factory=list)
    at_work: bool = False
    waiting_until: float | None = None

    @property
    def proof(self) -> Proof | None:
        """A mend that has no verdict of its own leaves the earlier one standing."""
        if self.last.proof and self.last.proof.verdict:
            return self.last.proof
        return self.earlier_proof or self.last.proof

    def begin(self, moment: float) -> None:
        if not self.at_work:
            self.work.append(Span(moment, moment))
        self.at_work = True
        self.reopened = False
        self.undone = False

    def wait(self, moment: float, until: float, why: str) -> None:
        self.waits.append(Span(moment, moment, why))
        self.waiting_until = until

    def reach(self, moment: float) -> None:
        """The item is known to have been under way until this moment, and waits no longer."""
        if self.at_work:
            self.work[-1] = replace(self.work[-1], end=moment)
            if self.waiting_until is not None:
                self.waits[-1] = replace(self.waits[-1], end=min(moment, self.waiting_until))
        self.waiting_until = None
