"""What the journal says of one item: how far it has come, and the work that it has left."""

from dataclasses import dataclass, field

from leopold_driver.brief import Decision
from leopold_driver.driver.journal.trail import Trail
from leopold_driver.driver.journal.values import Claim, Goal, Round, Work
from leopold_driver.driver.states import EARNED, State


@dataclass
class Landing:
    """Work that was accepted."""

    id: str
    # How many landings came before it. Unlike `id`, this is never stored.
    order: int
    key: str
    number: int
    text: str
    summary: str
    work: Work
    state: State
    # The id of the landing that this one completes, as a later round or a mend does; otherwise its own.
    first: str
    verified_by: tuple[str, ...] = ()
    # Those of them that passed on this very work. A pending one's others passed later.
    passed: tuple[str, ...] = ()
    # As the worker wrote it; empty if it wrote none.
    commit_message: str = ""
    # The decisions that its worker went by.
    decisions: tuple[Decision, ...] = ()
    # The commands that were red when it landed, as they had been before the run.
    red: tuple[str, ...] = ()
    blind: tuple[str, ...] = ()
    # Empty if it landed in the checkout.
    branch: str = ""
    # Its number, if it is a round that fell short of a @repeat item's goal. Its state is open until then.
    round: int = 0
    commit: str | None = None
    # Whether the driver made `commit` for this work, and has not yet taken it back.
    own_commit: bool = False
    # How many landings there were when it was undone, itself among them; 0 if it stands.
    undone_after: int = 0

    @property
    def undone(self) -> bool:
        return self.undone_after > 0

    @property
    def may_be_committed(self) -> bool:
        """A kept round stands whether or not its item ever ends."""
        return self.state in EARNED or self.state is State.OPEN

    @property
    def where(self) -> str:
        if self.round:
            return f"round {self.round}, {self._place}"
        return self._place

    @property
    def _place(self) -> str:
        if self.commit:
            return f"committed as {self.commit[:7]}"
        return "in no commit" if self.branch else "in the workspace"


@dataclass(frozen=True)
class Aside:
    """Work that did not land. If `discarded`, it can be read but no worker gets it again."""

    work: Work
    discarded: bool = False


@dataclass
class Progress:
    """How far one item has come in this run."""

    state: State = State.OPEN
    why: str = ""
    number: int = 0
    text: str = ""
    fingerprint: str = ""
    checks: tuple[str, ...] = ()

    base: str = ""
    # A snapshot that holds all of its work; None while a worker may be making edits.
    settled: str | None = None
    # The private copy that it works in; None in the checkout itself.
    copy: str | None = None
    # How many landings its base holds.
    landings_seen: int = 0
    # The snapshot that it started on: its base, with any set-aside work that came back.
    start: str = ""
    # Whether its files may hold an earlier worker's work.
    begun: bool = False
    # Set-aside work that no longer applies, for the worker to read.
    patch: Work | None = None
    # Its work before a merge dropped the parts that conflicted.
    dropped: Work | None = None
    # Whether an earlier worker's edits stayed in the checkout, and so are part of its base.
    left_edits: bool = False
    # Those edits, if the drive lived to take a snapshot of them.
    left_work: Work | None = None

    # The worker's word that it is done, for as long as nothing has called it into doubt.
    claim: Claim | None = None
    failed_attempts: int = 0
    feedback: str = ""
    # Once a reviewer has refused it or a merge has dropped a part, only a reviewer can pass it.
    refused: bool = False
    # The commands that are red in its base, and have not passed on its work since.
    red: set[str] = field(default_factory=set)

    # The commands that its landed work has broken, if it was sent back for that.
    broken: tuple[str, ...] = ()

    # A @repeat item's finished rounds, and the latest results of its own checks.
    rounds: list[Round] = field(default_factory=list)
    goal: Goal | None = None
    # How many of them came before it last ended or was reopened, and so count towards no limit.
    earlier_rounds: int = 0

    # What the owner has asked to have changed in its landed work, until that has landed too.
    revisions: tuple[str, ...] = ()
    # Why the owner reopened it, for each worker until it lands. A failed attempt replaces only `feedback`.
    reopened_with: str = ""

    needs: tuple[str, ...] = ()
    fork: str = ""
    options: tuple[str, ...] = ()
    # When it was last set aside, which tells one asking of a question from the next.
    held_at: float = 0.0
    # The latest decision on each fork, so that none is judged or logged twice.
    decisions: dict[str, Decision] = field(default_factory=dict)
    trail: Trail = field(default_factory=Trail)

    @property
    def what_went_before(self) -> str:
        """For a worker that is new to the item."""
        return "\n\n".join(filter(None, dict.fromkeys((self.reopened_with, self.feedback))))

    def become(self, state: State, why: str = "") -> None:
        self.state = state
        self.why = why
        if state is not State.RUNNING:
            self.trail.at_work = False
