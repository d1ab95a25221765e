"""The say that the owner's `pre-commit` and `commit-msg` hooks get on a commit before it is made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio
from anyio import to_thread

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.head import read_head
from leopold_driver.driver.workspace.hooks.saved import COMMIT_MSG, PRE_COMMIT, Hook, SavedHooks
from leopold_driver.driver.workspace.hooks.scratch import Scratch
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.gate.lock import Lock
from leopold_driver.git import git
from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.processes import CommandResult
from leopold_driver.text import duration, one_line

__all__ = ["HookVerdict", "Hooks"]

_MESSAGE_FILE = ".git/COMMIT_EDITMSG"
_RECENT_MESSAGES = 5
_PLAIN_MESSAGES = (
    "Update the documentation\n",
    "fix: handle an empty input\n",
    "feat(core): add an option\n\nIt makes the output easier to read.\n",
)
_DIFF_CHARACTERS = 20_000
_EXCUSE_CHARACTERS = 300


@dataclass(frozen=True)
class HookVerdict:
    # "pre-commit" or "commit-msg" if it refused; None if the commit may go ahead.
    hook: str | None
    output: str
    # As `commit-msg` left it.
    message: str
    # What a hook that passed has staged, as a diff.
    rewrote: str = ""


class Hooks:
    """Commits and trees are ids in the owner's repository. The parent of a first commit is empty."""

    def __init__(
        self, saved: SavedHooks, new_scratch: Callable[[], Scratch], root: Path, branch: str, timeout: float
    ) -> None:
        self._saved = saved
        self._in_force = list(saved.hooks)
        self._new_scratch = new_scratch
        self._root = root
        self._branch = branch
        self._timeout = timeout
        self._scratch: Scratch | None = None
        self._one_at_a_time = anyio.Lock()

    @classmethod
    def find(
        cls,
        brief: Brief,
        folder: StateFolder,
        lock: Lock,
        root: Path,
        snapshots: Snapshots,
        secrets: KnownSecrets,
        branch: str = "",
    ) -> "Hooks | None":
        """Save the hooks as they are now. They will see `branch`, or else the one that is checked out."""
        repository = next((one for one in lock.repositories if one.root == root), None)
        if repository is None:
            return None
        saved = SavedHooks(repository)
        if not saved.hooks:
            return None
        new_scratch = partial(Scratch, brief, folder, lock, root, snapshots, secrets)
        return cls(saved, new_scratch, root, branch or read_head(root).branch, brief.guardrails.check_timeout)

    async def judge(self, parent: str, tree: str, message: str) -> HookVerdict:
        async with self._one_at_a_time:
            if not self._in_force:
                return HookVerdict(None, "", message)
            scratch = await self._stage(parent, tree)
            said = []
            for hook in self._in_force:
                _write_message(scratch, message)
                ran = await self._run(scratch, hook)
                if not ran.passed:
                    return HookVerdict(hook.event, await self._refusal(scratch, ran, tree), message)
                said.append(ran.output)
                if hook.event == COMMIT_MSG:
                    message = await scratch.redact(_read_message(scratch))
            if not message.strip():
                return HookVerdict(COMMIT_MSG, "It left the message empty.", message)
            diff = await to_thread.run_sync(partial(scratch.changes_since, tree, staged=True))
            return HookVerdict(
                None, scratch.for_owner("".join(said)).strip(), message, diff[:_DIFF_CHARACTERS]
            )

    async def excuse_broken(self, parent: str) -> list[str]:
        """From now on skip each hook that cannot pass even with nothing changed, and say so."""
        async with self._one_at_a_time:
            tree = await to_thread.run_sync(self._tree_of, parent)
            sentences = []
            for hook in list(self._in_force):
                scratch = await self._stage(parent, tree)
                if hook.event == PRE_COMMIT:
                    ran = await self._run(scratch, hook)
                    fault = "fails even with nothing changed"
                else:
                    ran = await self._try_messages(scratch, hook, parent)
                    fault = "refuses every message that was tried"
                if not ran.passed:
                    self._in_force.remove(hook)
                    words = one_line(self._words(scratch, ran)[-_EXCUSE_CHARACTERS:])
                    sentences.append(
                        f"Your {hook.event} hook ({hook.name}) {fault}, so this drive skips it: {words}"
                    )
            return sentences

    async def close(self) -> None:
        scratch, self._scratch = self._scratch, None
        if scratch:
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(scratch.remove)

    async def _stage(self, parent: str, tree: str) -> Scratch:
        scratch = self._scratch or await self._make_scratch()
        await to_thread.run_sync(scratch.stage, self._branch, parent, tree, self._saved)
        return scratch

    async def _make_scratch(self) -> Scratch:
        scratch = self._scratch = await to_thread.run_sync(self._new_scratch)
        try:
            await scratch.furnish()
        except BaseException:
            await self.close()
            raise
        return scratch

    async def _run(self, scratch: Scratch, hook: Hook) -> CommandResult:
        command = await to_thread.run_sync(self._saved.command_for, hook)
        if hook.event == COMMIT_MSG:
            command += f" {_MESSAGE_FILE}"
        return await scratch.run(command)

    async def _try_messages(self, scratch: Scratch, hook: Hook, parent: str) -> CommandResult:
        recent = await to_thread.run_sync(self._recent_messages, parent)
        for message in (*recent, *_PLAIN_MESSAGES):
            _write_message(scratch, message)
            ran = await self._run(scratch, hook)
            if ran.passed or ran.timed_out:
                break
        return ran

    async def _refusal(self, scratch: Scratch, ran: CommandResult, tree: str) -> str:
        words = self._words(scratch, ran)
        diff = await to_thread.run_sync(scratch.changes_since, tree)
        if not diff:
            return words
        if len(diff) > _DIFF_CHARACTERS:
            diff = f"{diff[:_DIFF_CHARACTERS]}\n[the rest is left out]"
        return f"{words}\n\nThe hook made these changes in a scratch copy, and they were not kept:\n{diff}"

    def _words(self, scratch: Scratch, ran: CommandResult) -> str:
        words = scratch.for_owner(ran.output).strip()
        if ran.timed_out:
            return f"{words}\nIt timed out after {duration(self._timeout)} (`check_timeout`).".strip()
        return words or f"It said nothing, and exited with {ran.exit_code}."

    def _tree_of(self, commit: str) -> str:
        if commit:
            return git("rev-parse", f"{commit}^{{tree}}", cwd=self._root).decode().strip()
        return git("hash-object", "-t", "tree", "--stdin", cwd=self._root).decode().strip()

    def _recent_messages(self, commit: str) -> list[str]:
        if not commit:
            return []
        options = ("-z", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%B")
        log = git("log", f"-{_RECENT_MESSAGES}", *options, commit, "--", cwd=self._root)
        return log.decode(errors="replace").split("\0")[:-1]


def _write_message(scratch: Scratch, message: str) -> None:
    (scratch.root / _MESSAGE_FILE).write_bytes(message.removesuffix("\n").encode() + b"\n")


def _read_message(scratch: Scratch) -> str:
    file = scratch.root / _MESSAGE_FILE
    if not file.is_file():
        return ""
    return file.read_bytes().decode(errors="replace")
