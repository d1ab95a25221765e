"""Where a restore may write. The backup has a say only in the workspace's name, below the home."""

import os
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.claude_home import claude_folder
from leopold_driver.errors import UsageError
from leopold_driver.leo.backup import manifest
from leopold_driver.leo.backup.manifest import Manifest
from leopold_driver.leo.config.load import FILE_NAME, absolute
from leopold_driver.leo.memory.persona import memory_folders
from leopold_driver.leo.memory.watched import entry_of
from leopold_driver.leo.setup.answers import parse_workspace

# What lies in these is run, like much that is in a hidden folder.
_NOT_FOR_WORKSPACES = ("bin", "sbin", "library", "applications")


@dataclass(frozen=True)
class Places:
    name: str
    config: Path
    workspace: Path
    claude: Path

    @property
    def state(self) -> Path:
        return self.workspace / "state"

    @property
    def roots(self) -> dict[str, Path]:
        """By the first part of a member's name."""
        return {
            manifest.CONFIG: self.config,
            manifest.PERSONA: Path.home() / ".claude" / "agents" / f"{self.name}.md",
            "memory": memory_folders(self.name, self.workspace, self.claude)["user"],
            "workspace": self.workspace,
            "state": self.state,
        }

    def of(self, member: str) -> Path:
        root, _, rest = member.partition("/")
        return self.roots[root] / rest

    def real(self, member: str) -> Path:
        """As the memory's history will spell it. A restore leaves no link between a root and a member."""
        root, _, rest = member.partition("/")
        if root in (manifest.CONFIG, manifest.PERSONA):
            return entry_of(self.roots[root])
        return Path(os.path.realpath(self.roots[root]), rest)

    def hold(self, path: Path) -> bool:
        return any(Path(os.path.realpath(path)).is_relative_to(self.real(root)) for root in self.roots)


def choose(record: Manifest, name: str, config: Path | None, workspace: Path | None) -> Places:
    """`config` and `workspace` are what the owner gave, if anything."""
    if config:
        config = absolute(config)
        if config.is_dir() or config.suffix not in (".yaml", ".yml"):
            config /= FILE_NAME
        workspace = workspace or config.parent
    if workspace is None:
        workspace = usual_workspace(record, name)
        config = _usual_config(record)
    workspace = absolute(workspace)
    parse_workspace(str(workspace))
    places = Places(name, config or workspace / FILE_NAME, workspace, absolute(claude_folder()))
    if places.claude.resolve().is_relative_to(workspace.resolve()):
        raise UsageError(f"{workspace} holds Claude Code's own folder. Name another workspace with -w.")
    return places


def usual_workspace(record: Manifest, name: str) -> Path:
    """Where it was, as seen from the home, if that is an ordinary place."""
    for parts in (_below_home(record, "workspace"), (name,)):
        visible = parts[1:] if parts[:1] == (".leo",) else parts
        is_odd = any(part.startswith(".") or not part.isprintable() for part in visible)
        if parts and not is_odd and parts[0].casefold() not in _NOT_FOR_WORKSPACES:
            return Path.home().joinpath(*parts)
    return Path.home() / "leo"


def _usual_config(record: Manifest) -> Path | None:
    """One that `leo` found from anywhere is found again."""
    parts = _below_home(record, manifest.CONFIG)
    if parts in ((".leo", FILE_NAME), ("leo", FILE_NAME)):
        return Path.home().joinpath(*parts)
    return None


def _below_home(record: Manifest, member: str) -> tuple[str, ...]:
    old = Path(record.origins[member][0])
    for home in map(Path, record.home):
        if old.is_relative_to(home) and home.is_absolute():
            return old.relative_to(home).parts
    return ()
