"""A copy in which a commit is about to be made. Nothing that happens in it goes anywhere."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from leopold_driver.artifacts import is_built
from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.copy.clone import Clone
from leopold_driver.driver.workspace.copy.files import Copy
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.copy.surroundings import Surroundings
from leopold_driver.driver.workspace.hooks.saved import SavedHooks
from leopold_driver.driver.workspace.place import advice_on, with_advice
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.files import remove_tree
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.lock import Barrier, Lock, brief_places
from leopold_driver.git import git, split_paths
from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.processes import CommandResult, Confinement, run_command

# The owner may be in the middle of one of these, and a hook would take it for this commit's.
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")
# What git sets for a commit's hooks when it opens no editor.
_NO_EDITOR = {"GIT_EDITOR": ":"}


class Scratch:
    """Its methods block, unless they are async."""

    _barrier: Barrier

    def __init__(
        self,
        brief: Brief,
        state: StateFolder,
        lock: Lock,
        root: Path,
        snapshots: Snapshots,
        secrets: KnownSecrets,
    ) -> None:
        self._brief = brief
        self._lock = lock
        self._snapshots = snapshots
        self._secrets = secrets
        self._layout = Layout.new(state, root, brief.workspace)
        self._copy = Copy(self._layout, brief, state, snapshots, mounted=lock.mounts_copy)
        self._surroundings = Surroundings(self._layout, brief, state, lock)
        # The index of the files that are here. With the owner's, git would write them all again.
        self._index = self._layout.folder / "index"
        self._snapshot = ""
        self._credentials = Credentials.find(brief.guardrails.credentials, workspace=brief.workspace)
        self.root = self._layout.root

    async def furnish(self) -> None:
        """Fill it, and run the setup commands. If one fails, a hook that needs it will say so."""
        self._snapshot = await to_thread.run_sync(self._snapshots.take)
        clone = await to_thread.run_sync(self._follow_checkout)
        await to_thread.run_sync(clone.refresh)
        for command in self._brief.guardrails.setup:
            await self._run(command, self._surroundings.cwd, self._confinement(self._barrier.owner_wrapper))
        if self._brief.guardrails.setup:
            await to_thread.run_sync(self._copy.adopt_set_up, self._snapshot)
            await to_thread.run_sync(self._surroundings.repair)

    def stage(self, branch: str, parent: str, tree: str, saved: SavedHooks) -> None:
        """Undo what the last hooks did, and stand just before this commit."""
        self._follow_checkout()
        for name in _UNFINISHED:
            remove_tree(self.root / ".git" / name)
        self._move_head(branch, parent)
        if self._index.exists():
            shutil.copy2(self._index, self.root / ".git/index")
        self._git("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        shutil.copy2(self.root / ".git/index", self._index)
        self._remove_untracked()
        self._hide_from_git(saved.put_in(self.root, self._surroundings.redirected))

    async def run(self, command: str) -> CommandResult:
        """Run it where git runs a hook. It may run code that an agent wrote, so it gets what a check does."""
        cwd = self._layout.checkout_root if self._lock.mounts_copy else self.root
        confinement = self._confinement(self._barrier.wrapper).without(self._credentials.variables)
        ran = await self._run(command, cwd, confinement)
        if ran.passed:
            return ran
        advice = advice_on(command, ran.output, self._barrier, self._credentials)
        return replace(ran, output=with_advice(ran.output, advice))

    def changes_since(self, tree: str, *, staged: bool = False) -> str:
        options = ["--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules"]
        if staged:
            options.append("--cached")
        patch = self._git("diff-index", "--patch", *options, tree, "--")
        return self._secrets.redact(patch.decode(errors="replace"))

    async def redact(self, text: str) -> str:
        return await to_thread.run_sync(self._secrets.redact, text)

    def for_owner(self, text: str) -> str:
        return self._surroundings.for_owner(text)

    def remove(self) -> None:
        self._surroundings.repair()
        remove_tree(self._layout.folder)
        remove_tree(self._layout.folder.with_suffix(".json"))

    def _follow_checkout(self) -> Clone:
        """Bring the dependencies and the clone up to date."""
        layout, brief = self._layout, self._brief
        self._copy.hold(self._snapshot)
        # One that has synced before would not notice new objects that no ref names.
        clone = Clone(self._lock.repositories, layout.checkout_root, self.root)
        clone.sync()
        self._barrier = self._lock.in_copy(
            layout.checkout_root,
            self.root,
            layout.git_lock,
            read_only=self._copy.left_out.read_only,
            locked=brief_places(brief.folder, brief.files, brief.workspace),
            scratch=True,
        )
        return clone

    def _confinement(self, wrapper: tuple[str, ...]) -> Confinement:
        variables = {**self._surroundings.environment, **self._barrier.env, **_NO_EDITOR}
        return Confinement(wrapper, variables, self._barrier.unset)

    def _move_head(self, branch: str, parent: str) -> None:
        if not branch:
            self._git("update-ref", "--no-deref", "HEAD", parent)
            return
        ref = f"refs/heads/{branch}"
        self._git("symbolic-ref", "HEAD", ref)
        if parent:
            self._git("update-ref", ref, parent)
        else:
            self._git("update-ref", "-d", ref)

    def _remove_untracked(self) -> None:
        layout = self._copy.layout
        kept = {layout.workspace / path for path in layout.set_up_paths}
        kept |= {self.root / path.relative_to(layout.checkout_root) for path in self._copy.left_out.read_only}
        for name in split_paths(self._git("ls-files", "-z", "--others", "--exclude-standard")):
            path = self.root / name
            is_repository = name.endswith("/")
            if not (is_repository or is_built(name) or path in kept or path.name == ".env"):
                path.unlink()

    def _hide_from_git(self, paths: list[str]) -> None:
        """Hook runners would take an old hook for an unstaged edit, and put the staged one in its place."""
        in_tree = {path for path in paths if not path.startswith(".git/")}
        if not in_tree:
            return
        tracked = in_tree.intersection(split_paths(self._git("ls-files", "-z")))
        names = os.fsencode("".join(f"{path}\0" for path in tracked))
        self._git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=names)

    async def _run(self, command: str, cwd: Path, confinement: Confinement) -> CommandResult:
        script = self._surroundings.redirected(command)
        timeout = self._brief.guardrails.check_timeout
        ran = await run_command(script, cwd=cwd, timeout=timeout, confinement=confinement)
        return replace(ran, output=await self.redact(ran.output))

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        # The clone has no LFS objects, and must not go to the network for them.
        env = {"GIT_LFS_SKIP_SMUDGE": "1"}
        return git(
            "--git-dir=.git", "-c", "core.splitIndex=false", *args, cwd=self.root, stdin=stdin, env=env
        )
