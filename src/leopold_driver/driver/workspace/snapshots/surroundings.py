"""What lay around a snapshot's files. It is kept beside the tree, so that equal files give equal ids."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from leopold_driver.driver.workspace.snapshots.entries import within
from leopold_driver.driver.workspace.snapshots.left_out import LeftOut


@dataclass(frozen=True)
class Surroundings:
    left_out: Mapping[str, LeftOut] = field(default_factory=dict)
    empty_folders: frozenset[str] = frozenset()
    folder_modes: Mapping[str, int] = field(default_factory=dict)
    #: The submodules and other repositories below the workspace.
    repositories: frozenset[str] = frozenset()
    #: What a record of version 1 left out: all that was ignored, with no reason given.
    passed_over: frozenset[str] = frozenset()

    def hides(self, path: str) -> bool:
        """Whether the snapshot lacks this path because it did not look, not because it was not there."""
        return within(path, self.left_out) or within(path, self.passed_over)

    def encode(self) -> bytes:
        record = {
            "version": 2,
            "left_out": {path: reason.value for path, reason in self.left_out.items()},
            "empty_folders": sorted(self.empty_folders),
            "folder_modes": self.folder_modes,
            "repositories": sorted(self.repositories),
            "passed_over": sorted(self.passed_over),
        }
        return json.dumps(record, sort_keys=True).encode()

    @staticmethod
    def decode(content: bytes) -> "Surroundings":
        saved = json.loads(content)
        if saved["version"] == 1:
            saved |= {"left_out": {}, "repositories": [], "passed_over": saved["left_out"]}
        return Surroundings(
            left_out={path: LeftOut(reason) for path, reason in saved["left_out"].items()},
            empty_folders=frozenset(saved["empty_folders"]),
            folder_modes=saved["folder_modes"],
            repositories=frozenset(saved["repositories"]),
            passed_over=frozenset(saved["passed_over"]),
        )
