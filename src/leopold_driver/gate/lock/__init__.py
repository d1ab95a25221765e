"""The layers of the git lock below the gate: git's own configuration, the kernel, and the audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from leopold_driver.errors import LeopoldError
from leopold_driver.gate.lock.audit import Audit, Findings
from leopold_driver.gate.lock.config import LEAKING, install_config
from leopold_driver.gate.lock.kernel import Mount, brief_places, kernel_obstacle, mounts, wrapper
from leopold_driver.gate.lock.repositories import Repository, repositories_of

__all__ = ["Audit", "Findings", "Lock", "kernel_obstacle", "prepare_lock"]


@dataclass(frozen=True)
class Lock:
    """How to start a process so that it cannot change the workspace's git."""

    kernel: bool
    summary: str
    wrapper: tuple[str, ...]
    env: Mapping[str, str]
    unset: tuple[str, ...]
    repositories: tuple[Repository, ...] = field(default=(), repr=False)
    mounts: tuple[Mount, ...] = field(default=(), repr=False)


def prepare_lock(
    workspace: Path,
    mode: Literal["auto", "kernel", "hooks"],
    folder: Path,
    brief_folder: Path,
    brief_files: Sequence[Path],
    state: Path,
) -> Lock:
    """Write the lock's hooks and configuration to `folder`, which lies in `state`."""
    obstacle = "`lock: hooks` leaves it out" if mode == "hooks" else kernel_obstacle()
    if obstacle and mode == "kernel":
        raise LeopoldError(f"`lock: kernel` cannot be met: {obstacle}. `lock: auto` runs without it.")
    workspace = workspace.resolve()
    repositories = repositories_of(workspace)
    env = install_config(repositories, folder.resolve())
    layers = "the gate, git hooks and the audit" if repositories else "the gate (there is no git here)"
    if obstacle:
        return Lock(False, f"{layers}; no kernel layer: {obstacle}", (), env, LEAKING, repositories)
    read_only = [
        state.resolve(),
        *brief_places(brief_folder.resolve(), brief_files, workspace),
        *(place for repository in repositories for place in repository.places),
    ]
    summary = f"the kernel (bubblewrap), with {layers}"
    mounted = mounts(workspace, read_only)
    return Lock(True, summary, wrapper(mounted), env, LEAKING, repositories, mounted)
