"""The layers of the git lock below the gate: git's own configuration, the kernel, and the audit."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from leopold_driver.errors import LeopoldError
from leopold_driver.gate.lock.audit import Audit, Findings
from leopold_driver.gate.lock.config import Include, config_hooks_off, environment, install_config
from leopold_driver.gate.lock.kernel import Mount, brief_places, fewest, kernel_obstacle, wrapper
from leopold_driver.gate.lock.repositories import Repository, clones_of, repositories_of
from leopold_driver.git import REDIRECTING

__all__ = ["Audit", "Barrier", "Findings", "Lock", "brief_places", "kernel_obstacle", "prepare_lock"]

# Exported by a git hook or alias that started us, these would send a test's git to the owner's repository.
_UNSET = tuple(sorted(REDIRECTING))
# Git LFS stores each edited file that it is shown, so even `git diff` needs somewhere to write.
_LFS_STORAGE = "lfs"


@dataclass(frozen=True)
class Barrier:
    """How to start a process so that it cannot change git. `repositories` are those that it works in."""

    wrapper: tuple[str, ...]
    env: Mapping[str, str]
    unset: tuple[str, ...]
    mounts: tuple[Mount, ...] = field(repr=False)
    repositories: tuple[Repository, ...] = field(repr=False)


@dataclass(frozen=True)
class Lock:
    """The lock on the owner's repositories, from which each place of work gets its barrier."""

    kernel: bool
    summary: str
    repositories: tuple[Repository, ...] = field(repr=False)
    _root: Path
    _workspace: Path
    _folder: Path
    _state: Path
    _includes: tuple[Include, ...] = field(repr=False)

    @property
    def env(self) -> Mapping[str, str]:
        return environment(self._includes)

    @property
    def unset(self) -> tuple[str, ...]:
        return _UNSET

    def in_checkout(self, read_only: Iterable[Path]) -> Barrier:
        """For a process that works among the owner's own files."""
        wanted = [
            *(Mount(path, path) for path in (self._state, *read_only, *self._git_places())),
            *_writable([self._root, self._workspace, self._folder / _LFS_STORAGE]),
        ]
        return self._barrier(wanted, self.env, self.repositories)

    def in_copy(
        self,
        checkout_root: Path,
        copy_root: Path,
        folder: Path,
        *,
        read_only: Iterable[Path],
        locked: Iterable[Path],
        scratch: bool = False,
    ) -> Barrier:
        """For a process that works in a copy, whose hooks and their notes go to `folder`.

        The next two are paths of the checkout, and matter under the kernel layer alone. The
        `read_only` show the owner's files through the copy. The `locked` are read-only, whoever's they are.
        In a `scratch` copy, from which nothing lands, only what is the owner's is locked: its clone is not.
        """
        checkout_root, copy_root, folder = checkout_root.resolve(), copy_root.resolve(), folder.resolve()
        clones = clones_of(self.repositories, checkout_root, copy_root)
        git_folders = {clone.git_dir: clone for clone in clones.values()}
        mounted = {original.root / ".git": clone for original, clone in clones.items()}
        if self.kernel:
            includes = install_config(git_folders | mounted, folder, folder / _LFS_STORAGE, writable=scratch)
        else:
            includes = install_config(git_folders, folder, None, writable=scratch)
        includes += config_hooks_off([copy_root])

        ceilings = [copy_root.parent]
        if self.kernel and checkout_root / ".git" not in mounted:
            ceilings.append(checkout_root.parent)
        env = environment([*self._includes, *includes]) | _stop_search_at(ceilings)

        originals = [Mount(path, path) for path in (*read_only, self._state, folder, copy_root)]
        inside = {mount.target for mount in originals if checkout_root in mount.target.parents}

        def source(path: Path) -> Path:
            if path.is_relative_to(checkout_root) and inside.isdisjoint((path, *path.parents)):
                return copy_root / path.relative_to(checkout_root)
            return path

        guarded = [Mount(source(path), path) for path in (*locked, *mounted, *self._git_places())]
        if scratch:
            guarded = [mount for mount in guarded if mount.source == mount.target]
        wanted = [
            *originals,
            *guarded,
            *(Mount(source(path), path, writable=True) for path in (checkout_root, self._workspace)),
            *_writable([folder / _LFS_STORAGE]),
        ]
        return self._barrier(wanted, env, clones.values())

    def _git_places(self) -> list[Path]:
        return [place for repository in self.repositories for place in repository.places]

    def _barrier(
        self, wanted: Iterable[Mount], env: Mapping[str, str], repositories: Iterable[Repository]
    ) -> Barrier:
        if not self.kernel:
            return Barrier((), env, _UNSET, (), tuple(repositories))
        mounts = fewest(wanted)
        return Barrier(wrapper(mounts), env, _UNSET, mounts, tuple(repositories))


def prepare_lock(
    root: Path,
    mode: Literal["auto", "kernel", "hooks"],
    folder: Path,
    state: Path,
    *,
    workspace: Path | None = None,
) -> Lock:
    """Write the lock's hooks and configuration to `folder`, which lies in `state`.

    A `workspace` below `root` stays writable even if it lies in a locked folder, such as the brief's.
    """
    obstacle = "`lock: hooks` leaves it out" if mode == "hooks" else kernel_obstacle()
    if obstacle and mode == "kernel":
        raise LeopoldError(f"`lock: kernel` cannot be met: {obstacle}. `lock: auto` runs without it.")
    root, folder = root.resolve(), folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    repositories = repositories_of(root)
    git_folders = {repository.common_dir: repository for repository in repositories}
    layers = "the gate, git hooks and the audit" if repositories else "the gate (there is no git here)"
    if obstacle:
        summary = f"{layers}; no kernel layer: {obstacle}"
        includes = install_config(git_folders, folder, None)
    else:
        summary = f"the kernel (bubblewrap), with {layers}"
        includes = install_config(git_folders, folder, folder / _LFS_STORAGE)
    includes += config_hooks_off([repository.root for repository in repositories] or [root])
    workspace = (workspace or root).resolve()
    return Lock(
        not obstacle, summary, repositories, root, workspace, folder, state.resolve(), tuple(includes)
    )


def _writable(folders: Iterable[Path]) -> list[Mount]:
    return [Mount(folder, folder, writable=True) for folder in folders if folder.is_dir()]


def _stop_search_at(folders: Iterable[Path]) -> dict[str, str]:
    """Keeps git in a copy from taking a repository above it for its own."""
    inherited = os.environ.get("GIT_CEILING_DIRECTORIES", "")
    return {"GIT_CEILING_DIRECTORIES": os.pathsep.join([*map(str, folders), inherited]).rstrip(os.pathsep)}
