"""Where a copy's parts lie. It is saved beside the copy, for the drive that finds it after a crash."""

import json
import secrets
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.copy.above import make_room
from leopold_driver.driver.workspace.snapshots import Snapshots, Store
from leopold_driver.driver.workspace.sources import wanted_patterns
from leopold_driver.files import replace_file

_VERSION = 1


@dataclass(frozen=True)
class Layout:
    folder: Path
    checkout_root: Path
    root: Path
    workspace: Path
    # What the setup commands made. It is this copy's own, and no item's work.
    set_up_paths: frozenset[str] = frozenset()

    @classmethod
    def new(cls, state: StateFolder, checkout_root: Path, workspace: Path) -> Self:
        folder = state.copies / secrets.token_hex(4)
        (folder / "files").mkdir(parents=True)
        root = make_room(checkout_root, folder / "files")
        layout = cls(folder, checkout_root, root, root / workspace.relative_to(checkout_root))
        layout.workspace.mkdir(parents=True, exist_ok=True)
        layout.save()
        return layout

    @classmethod
    def load(cls, folder: Path, workspace: Path) -> Self:
        file = folder.with_suffix(".json")
        if not file.exists():
            # The first release's copies held the workspace's files and nothing else.
            return cls(folder, workspace, folder, folder)
        saved = json.loads(file.read_bytes())
        places = (Path(saved["checkout_root"]), folder / saved["root"], folder / saved["workspace"])
        return cls(folder, *places, frozenset(saved["set_up_paths"]))

    def save(self) -> None:
        saved = {
            "version": _VERSION,
            "checkout_root": str(self.checkout_root),
            "root": str(self.root.relative_to(self.folder)),
            "workspace": str(self.workspace.relative_to(self.folder)),
            "set_up_paths": sorted(self.set_up_paths),
        }
        replace_file(self.folder.with_suffix(".json"), json.dumps(saved).encode())

    def with_set_up(self, paths: frozenset[str]) -> Self:
        layout = replace(self, set_up_paths=paths)
        layout.save()
        return layout

    @property
    def git_lock(self) -> Path:
        return self.folder / "lock"

    def brief_files(self, brief: Brief) -> dict[Path, Path]:
        """Each of the brief's files that lies in the checkout, with its place here."""
        files = {*brief.files, *(file.resolve() for file in brief.files)}
        inside = [file for file in files if file.is_relative_to(self.checkout_root)]
        return {file: self.root / file.relative_to(self.checkout_root) for file in inside}

    def snapshots(self, brief: Brief, store: Store) -> Snapshots:
        snapshots = Snapshots(
            self.workspace,
            store,
            list(self.brief_files(brief).values()),
            private=True,
            ceiling=self.root,
            include=wanted_patterns(brief),
        )
        snapshots.pin(self.set_up_paths)
        return snapshots
