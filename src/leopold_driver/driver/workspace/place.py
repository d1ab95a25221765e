"""Where one item at a time works."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from anyio import to_thread

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Held, Setback
from leopold_driver.driver.journal.records import ItemSetAside, ItemStarted
from leopold_driver.driver.journal.values import Check, Work
from leopold_driver.driver.workspace.copy.claude_context import ProjectOptions
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.snapshots import LeftOut, Snapshots
from leopold_driver.gate import Gate, git_objection
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.environment import SHELL_ENVIRONMENT
from leopold_driver.gate.hiding import for_claude
from leopold_driver.gate.lock import Barrier, Findings
from leopold_driver.gate.shell.pipes import exposing_failures
from leopold_driver.processes import Confinement, run_command
from leopold_driver.processes.launcher import Launcher
from leopold_driver.text import duration

# The second keeps the TypeScript Leopold's global hooks, if installed, from taking our sessions over.
_AGENT_ENVIRONMENT = {**SHELL_ENVIRONMENT, "LEOPOLD_SDK_WORKER": "1"}
# Claude Code reads these only when its process starts.
_READ_AT_START = (".mcp.json", ".claude/settings.json", ".claude/settings.local.json")
_FOLDERS_READ_AT_START = (".claude/agents", ".claude/output-styles")


@dataclass(frozen=True)
class Merged:
    """The item's work on top of all that has changed meanwhile."""

    tree: str
    # Whether the checks have yet to see some of it.
    needs_checks: bool


class Place(ABC):
    # Of its copy; None for the checkout itself.
    name: str | None
    # The workspace as this place's processes see it, and as the driver does.
    cwd: Path
    folder: Path
    snapshots: Snapshots
    gate: Gate
    barrier: Barrier
    # What its processes need set, beside the barrier's variables.
    environment: Mapping[str, str] = {}
    project = ProjectOptions(None, {})
    # Paths of the checkout that are too large to be here.
    absent: Sequence[str] = ()
    # Whether an item has left it unfit for the next.
    is_spent = False

    def __init__(self, ledger: Ledger, destination: Destination, credentials: Credentials) -> None:
        self._ledger = ledger
        self._destination = destination
        self._credentials = credentials
        self._advised: set[str] = set()
        self.launcher = Launcher()

    @property
    def is_private(self) -> bool:
        return self.name is not None

    @abstractmethod
    async def show(self, tree: str) -> None:
        """Hold the files of this snapshot. The checkout itself can only be asked for its own."""

    @abstractmethod
    async def start(self, item: Item, started: ItemStarted) -> None:
        """Begin the item on these terms."""

    @abstractmethod
    async def catch_up(self, item: Item, tree: str) -> Merged | Setback:
        """Merge the item's work with what has changed in the destination since its base."""

    @abstractmethod
    async def deliver(self, item: Item, work: Work) -> list[str]:
        """Give the work to the destination, or name what was in the way."""

    @abstractmethod
    async def set_aside(self, item: Item, held: Held) -> None:
        """Keep the item's work, out of the checkout."""

    @abstractmethod
    async def cut_short(self, item: Item) -> None:
        """The drive is ending with this item under way."""

    @abstractmethod
    async def after_breach(self, item: Item, findings: Findings) -> str:
        """Deal with the item's files, and say what became of them."""

    async def after_breach_between_items(self, findings: Findings) -> str:
        return ""

    async def fill(self, tree: str) -> None:  # noqa: B027
        """Do the part of `show` that runs no command of the owner's, and tell nobody."""

    async def hand_over(self, item: Item) -> None:  # noqa: B027
        """The item has landed. Give the checkout what it made that no snapshot holds."""

    async def discard_installs(self) -> None:  # noqa: B027
        """Take out what commands have made here that no snapshot holds, such as packages."""

    async def put_back_outside(self) -> list[str]:
        """Undo what was changed outside the workspace, which can never land, and name it."""
        return []

    def objection(self, work: Work) -> Setback | None:
        """Why the work, which was the last snapshot's, could never land. It blocks."""
        return self._destination.objection(work, self.too_large(work.base))

    def cannot_land(self) -> list[str]:
        """Changed files that stand in for the owner's: a setup command's, and those left absent."""
        return []

    def made_outside_snapshots(self) -> list[str]:
        """The item's dependencies and large files, which reach the checkout only if it lands from here."""
        return []

    def audit(self) -> Findings:
        """What has happened to this place's own git since the last look."""
        return Findings()

    def for_owner(self, text: str) -> str:
        """The text with the checkout's paths."""
        return text

    async def snapshot(self, since: str) -> str:
        return await to_thread.run_sync(self.snapshots.take, since)

    def too_large(self, base: str) -> list[str]:
        """What the last snapshot could not hold, and that was not so in `base`."""
        before = self.snapshots.surroundings(base).left_out
        now = self.snapshots.left_out
        return sorted(path for path, why in now.items() if why is LeftOut.TOO_BIG and path not in before)

    def claudes_confinement(self, *, servers: bool) -> Confinement:
        """`servers` is whether it will start the owner's MCP servers."""
        barrier = self.barrier
        return for_claude(
            replace(confinement_behind(barrier, **self.environment), wrapper=barrier.agent_wrapper),
            self._credentials,
            self._ledger.brief.workspace,
            shell_wrapper=barrier.shell_wrapper,
            servers=servers,
        )

    def advice(self, command: str, output: str) -> str:
        """What to set, if the command failed for something that is hidden or read-only here."""
        return advice_on(command, output, self.barrier, self._credentials)

    async def run(self, command: str, timeout: float) -> Check:
        """Run a command that the owner wrote, on code that an agent may have."""
        owners = confinement_behind(self.barrier, **self.environment)
        confinement = replace(owners, wrapper=self.barrier.wrapper).without(self._credentials.variables)
        check = await self._run(command, timeout, confinement)
        if check.passed:
            return check
        advice = self.advice(command, check.output)
        # A check that was red from the start is excused, and then nobody reads its output.
        if advice and command not in self._advised:
            self._advised.add(command)
            self._ledger.notice(f"`{command}` failed. {advice}")
        return Check(command, False, check.result, with_advice(check.output, advice), check.seconds)

    async def _run(self, command: str, timeout: float, confinement: Confinement) -> Check:
        script = self._script(command)
        if objection := git_objection(self.gate, script):
            return Check(command, False, "not run, since git is locked", objection)
        script = exposing_failures(script)
        ran = await run_command(
            script, cwd=self.cwd, timeout=timeout, confinement=confinement, launcher=self.launcher
        )
        result = f"exit {ran.exit_code}"
        if ran.timed_out:
            result = f"timed out after {duration(timeout)}"
        return Check(
            command, ran.passed, result, await self._ledger.redact(ran.output), round(ran.seconds, 2)
        )

    def _script(self, command: str) -> str:
        return command

    def stamp(self) -> Hashable:
        """Changes when a new Claude Code process would be set up differently."""
        settings = [self.folder / name for name in _READ_AT_START]
        for name in _FOLDERS_READ_AT_START:
            settings += sorted((self.folder / name).rglob("*"))
        # A file's mount ends when the file is replaced.
        mounted = [mount.source for mount in self.barrier.mounts]
        return self.barrier.wrapper, _statuses(settings, "st_ctime_ns"), _statuses(mounted, "st_ino")


def confinement_behind(barrier: Barrier, **environment: str) -> Confinement:
    """For the owner's own commands: git is locked, and nothing is hidden."""
    variables = {**_AGENT_ENVIRONMENT, **environment, **barrier.env}
    return Confinement(barrier.owner_wrapper, variables, barrier.unset)


def advice_on(command: str, output: str, barrier: Barrier, credentials: Credentials) -> str:
    return " ".join(filter(None, (credentials.advice(command, output), barrier.advice(output))))


def with_advice(output: str, advice: str) -> str:
    if not advice:
        return output
    return f"{output.rstrip()}\n{advice}".lstrip()


def set_aside_record(
    item: Item, held: Held, work: Work | None = None, move: Work | None = None
) -> ItemSetAside:
    if work and work.base == work.tree:
        work = move = None
    return ItemSetAside(
        state=held.state,
        why=held.why,
        text=item.text,
        fingerprint=item.fingerprint,
        fork=held.fork,
        options=held.options,
        needs=held.needs,
        work=work,
        spoiled=held.spoiled,
        move=move,
    )


def _statuses(paths: Iterable[Path], field: str) -> Hashable:
    return tuple((path, getattr(path.stat(), field)) for path in paths if path.exists())
