"""The layers of the git lock below the gate: git's own configuration, the kernel, and the audit."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from leopold_driver.errors import LeopoldError
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.lock.audit import Audit, Findings
from leopold_driver.gate.lock.barrier import Barrier
from leopold_driver.gate.lock.config import Include, config_hooks_off, environment, install_config
from leopold_driver.gate.lock.kernel import Mount, brief_places, fewest
from leopold_driver.gate.lock.layers import Layer, kernel_obstacle, system_layer
from leopold_driver.gate.lock.outside import Outside
from leopold_driver.gate.lock.repositories import Repository, clones_of, repositories_of
from leopold_driver.gate.lock.ssh import own_copies_of_config
from leopold_driver.git import REDIRECTING

__all__ = ["Audit", "Barrier", "Findings", "Lock", "brief_places", "kernel_obstacle", "prepare_lock"]

# Exported by a git hook or alias that started us, these would send a test's git to the owner's repository.
_UNSET = tuple(sorted(REDIRECTING))
# Git LFS stores each edited file that it is shown, so even `git diff` needs somewhere to write.
_LFS_STORAGE = "lfs"


@dataclass(frozen=True)
class Lock:
    """The lock on the owner's repositories, from which each place of work gets its barrier."""

    _layer: Layer | None
    summary: str
    repositories: tuple[Repository, ...] = field(repr=False)
    _root: Path
    _workspace: Path
    _folder: Path
    _state: Path
    _includes: tuple[Include, ...] = field(repr=False)
    _outside: Outside = field(repr=False)
    _ssh_config: tuple[Mount, ...] = field(repr=False)
    credentials: Credentials = field(repr=False)

    @property
    def kernel(self) -> bool:
        """Whether a kernel layer is on."""
        return self._layer is not None

    @property
    def mounts_copy(self) -> bool:
        """Whether a copy's processes see it at the checkout's path."""
        return self._layer is not None and self._layer.mounts_copy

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

        The next two are paths of the checkout, and matter under the kernel layer alone. The `read_only`
        show the owner's files through a mounted copy. The `locked` are read-only, whoever's they are.
        In a `scratch` copy, from which nothing lands, only what is the owner's is locked: its clone is not.
        """
        checkout_root, copy_root, folder = checkout_root.resolve(), copy_root.resolve(), folder.resolve()
        clones = clones_of(self.repositories, checkout_root, copy_root)
        git_folders = {clone.git_dir: clone for clone in clones.values()}
        mounted = {original.root / ".git": clone for original, clone in clones.items()}
        if self.mounts_copy:
            git_folders |= mounted
        lfs_storage = folder / _LFS_STORAGE if self.kernel else None
        includes = install_config(git_folders, folder, lfs_storage, writable=scratch)
        includes += config_hooks_off([copy_root])

        ceilings = [copy_root.parent]
        if self.mounts_copy and checkout_root / ".git" not in mounted:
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
        if not self.mounts_copy:
            wanted = _at_own_paths(wanted)
        return self._barrier(wanted, env, clones.values())

    def _git_places(self) -> list[Path]:
        return [place for repository in self.repositories for place in repository.places]

    def _barrier(
        self, wanted: Sequence[Mount], env: Mapping[str, str], repositories: Iterable[Repository]
    ) -> Barrier:
        layer, outside = self._layer, self._outside
        if layer is None:
            return Barrier((), env, _UNSET, (), tuple(repositories))
        for_commands = [*outside.for_commands(wanted), *self._ssh_config]
        mounts = fewest(for_commands)
        return Barrier(
            layer.wrapper(mounts),
            env,
            _UNSET,
            mounts,
            tuple(repositories),
            agent_wrapper=layer.wrapper(fewest([*outside.for_claude(wanted), *self._ssh_config])),
            shell_wrapper=layer.inner_wrapper(fewest(outside.taken_back(for_commands)), self._workspace),
            owner_wrapper=layer.wrapper(fewest([*wanted, *self._ssh_config])),
            layer=layer,
        )


def prepare_lock(
    root: Path,
    mode: Literal["auto", "kernel", "hooks"],
    folder: Path,
    state: Path,
    *,
    workspace: Path | None = None,
    writable: Iterable[Path] = (),
    credentials: Credentials | None = None,
    layer: Layer | None = None,
) -> Lock:
    """Write the lock's hooks and configuration to `folder`, which lies in `state`.

    A `workspace` below `root` stays writable even if it lies in a locked folder, such as the brief's.
    The kernel `layer` is this system's unless one is given.
    """
    layer = layer or system_layer()
    credentials = credentials or Credentials()
    obstacle = "`lock: hooks` leaves it out" if mode == "hooks" else layer.obstacle()
    if obstacle and mode == "kernel":
        raise LeopoldError(f"`lock: kernel` cannot be met: {obstacle}. `lock: auto` runs without it.")
    root, folder = root.resolve(), folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    repositories = repositories_of(root)
    git_folders = {repository.common_dir: repository for repository in repositories}
    layers = "the gate, git hooks and the audit" if repositories else "the gate (there is no git here)"
    outside, ssh_config = Outside(), []
    if obstacle:
        layer = None
        summary = f"{layers}; no kernel layer: {obstacle}"
        includes = install_config(git_folders, folder, None)
    else:
        summary = f"the kernel ({layer.name}), with {layers}"
        includes = install_config(git_folders, folder, folder / _LFS_STORAGE)
        outside = Outside.prepare(root, writable, credentials)
        if layer.mounts_copy:
            ssh_config = own_copies_of_config(folder / "ssh")
    includes += config_hooks_off([repository.root for repository in repositories] or [root])
    workspace = (workspace or root).resolve()
    return Lock(
        layer,
        summary,
        repositories,
        root,
        workspace,
        folder,
        state.resolve(),
        tuple(includes),
        outside,
        tuple(ssh_config),
        credentials,
    )


def _at_own_paths(wanted: Sequence[Mount]) -> list[Mount]:
    """For a layer that cannot show one folder in another's place: what would be covered is read-only."""
    covered = [Mount(mount.target, mount.target) for mount in wanted]
    return [*covered, *(Mount(mount.source, mount.source, mount.writable) for mount in wanted)]


def _writable(folders: Iterable[Path]) -> list[Mount]:
    return [Mount(folder, folder, writable=True) for folder in folders if folder.is_dir()]


def _stop_search_at(folders: Iterable[Path]) -> dict[str, str]:
    """Keeps git in a copy from taking a repository above it for its own."""
    inherited = os.environ.get("GIT_CEILING_DIRECTORIES", "")
    return {"GIT_CEILING_DIRECTORIES": os.pathsep.join([*map(str, folders), inherited]).rstrip(os.pathsep)}
