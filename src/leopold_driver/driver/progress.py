"""What the journal says of one item: how far it has come, and the work that it has left."""

from dataclasses import dataclass, field

from leopold_driver.brief import Decision
from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.states import State


@dataclass(frozen=True)
class Work:
    """A change to the workspace, as the snapshots before and after it."""

    base: str
    tree: str


@dataclass
class Landing:
    """Work that stayed in the workspace. Its id is its place among all of the brief's landings."""

    id: int
    key: str
    number: int
    text: str
    summary: str
    work: Work
    state: State
    # The landing that this one completes, if the item was pending before; otherwise its own id.
    first: int
    commit: str | None = None
    # Whether the driver made `commit` for this work, and has not yet taken it back.
    own_commit: bool = False
    # How many landings there were when it was undone, itself among them; 0 if it stands.
    undone_after: int = 0

    @property
    def undone(self) -> bool:
        return self.undone_after > 0


@dataclass
class Progress:
    """How far one item has come in this run."""

    state: State = State.OPEN
    text: str = ""
    why: str = ""
    base: str = ""
    # The name of the private copy that it works in, if it is one of several jobs.
    copy: str | None = None
    # The workspace as the item last left it; None while it may be making edits that no snapshot shows.
    paused_at: str | None = None
    # Whether the workspace may already hold some of its work.
    begun: bool = False
    failed_attempts: int = 0
    # How many landings its base holds.
    landings_seen: int = 0
    # Its work before a merge dropped the parts that conflicted.
    dropped: Work | None = None
    # Once a reviewer has refused it or a merge has dropped a part, only a reviewer can pass it.
    refused: bool = False
    feedback: str = ""
    summary: str = ""
    # Set-aside work that no longer applies, for the worker to read.
    patch: Work | None = None
    fingerprint: str = ""
    needs: tuple[str, ...] = ()
    fork: str = ""
    options: tuple[str, ...] = ()
    # The latest decision on each fork, so that none is judged or logged twice.
    decisions: dict[str, Decision] = field(default_factory=dict)
    cost_usd: float = 0.0

    def add(self, event: Event, landings: int) -> None:
        """Take in one of the item's own records. `landings` is how many the brief has had so far."""
        data = event.data
        if "state" in data:
            self.state, self.why = State(data["state"]), data.get("why", "")
        self._follow_files(event, landings)
        match event.kind:
            case Kind.ITEM_STARTED:
                self.text, self.failed_attempts, self.needs = data["text"], 0, ()
            case Kind.ATTEMPT_FAILED:
                self.failed_attempts += not data.get("blameless")
                self.feedback = data["feedback"]
            case Kind.REVIEWED:
                self.refused = not data["approved"]
            case Kind.REPORTED:
                self.summary = data["summary"]
            case Kind.SPENT:
                self.cost_usd += data["usd"]
            case Kind.ITEM_LANDED:
                self.feedback, self.fingerprint, self.dropped = "", data["fingerprint"], None
            case Kind.ITEM_REOPENED:
                self.feedback, self.needs = data.get("feedback", ""), ()
            case Kind.ITEM_SET_ASIDE:
                self.fingerprint, self.needs = data["fingerprint"], tuple(data["needs"])
                self.fork, self.options = data["fork"], tuple(data["options"])

    def _follow_files(self, event: Event, landings: int) -> None:
        data = event.data
        match event.kind:
            case Kind.ITEM_STARTED:
                self.base, self.paused_at, self.copy = data["base"], data["tree"], data.get("copy")
                self.patch = Work(*data["patch"]) if data["patch"] else None
                self.landings_seen, self.begun = landings, self.paused_at != self.base
            case Kind.ATTEMPT_STARTED | Kind.MERGED:
                self.paused_at = None
            case Kind.TURN_STARTED:
                self.begun = True
            case Kind.ITEM_PAUSED:
                self.paused_at = data["tree"]
            case Kind.ITEM_REBASED:
                self.base, self.paused_at, self.copy = data["base"], data["tree"], data["copy"]
                self.landings_seen = landings
                if "dropped" in data:
                    self.dropped, self.refused = Work(*data["dropped"]), True
            case Kind.ITEM_RESUMED:
                self.base, self.paused_at = data["base"], data["tree"]
