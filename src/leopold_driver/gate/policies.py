"""The two policies: the worker's gate, and reading only."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Copy, Places
from leopold_driver.gate.rules.tools import READING_TOOLS
from leopold_driver.session.policy import Verdict

if TYPE_CHECKING:
    from leopold_driver.gate.calls import Calls


class Gate:
    """Decides whether a tool call may run. It reads the disk, never writes, and can be shared by threads.

    `protect` holds globs that may not be changed, `allow` and `deny` hold command prefixes, and `locked`
    holds files or folders that may only be read. Ignored files that exist now are kept from being lost, so
    make one gate for a whole run.
    """

    def __init__(
        self,
        workspace: str | Path,
        *,
        protect: Sequence[str] = (),
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        locked: Sequence[Path] = (),
    ) -> None:
        self._calls = _calls(workspace, protect, allow, deny, locked)

    def check(self, tool: str, tool_input: Mapping[str, Any]) -> Verdict:
        try:
            self._calls.judge(tool, tool_input)
        except Denied as denial:
            return Verdict(False, str(denial))
        return Verdict(True)


def gate_for_copy(
    workspace: Path,
    *,
    copy_root: Path,
    checkout_root: Path,
    mounted: bool,
    protect: Sequence[str] = (),
    allow: Sequence[str] = (),
    deny: Sequence[str] = (),
    locked: Sequence[Path] = (),
) -> Gate:
    """A gate for an agent in a private copy of a checkout. `workspace` is `copy_root` or a folder below it.

    If the copy is `mounted` over the checkout, the checkout's paths mean the copy's files. If not, nothing
    may change the checkout or run in it. What is `locked` in the checkout is locked in the copy too.
    """
    in_copy = Copy(os.path.realpath(copy_root), os.path.realpath(checkout_root), mounted)
    gate = Gate.__new__(Gate)
    gate._calls = _calls(workspace, protect, allow, deny, locked, in_copy)
    return gate


def _calls(
    workspace: str | Path,
    protect: Sequence[str],
    allow: Sequence[str],
    deny: Sequence[str],
    locked: Sequence[Path],
    in_copy: Copy | None = None,
) -> "Calls":
    # Imported here, since commands that make no gate should not wait for the shell parser.
    from leopold_driver.gate.calls import Calls
    from leopold_driver.gate.shell.state import Setting, prefixes

    if any(isinstance(value, str) for value in (protect, allow, deny, locked)):
        raise TypeError("protect, allow, deny and locked each take a list, not one string")
    environment = dict(os.environ)
    places = Places(
        os.path.expanduser(workspace), protect, [str(path) for path in locked], environment, in_copy
    )
    return Calls(Setting(places, environment, prefixes(allow), prefixes(deny)))


def git_objection(gate: Gate, command: str) -> str | None:
    """For a command that the owner wrote. They may do as they like, except to git."""
    # Judging stops at the first denial, and these must not hide a later `git commit` in the checkout.
    calls = gate._calls.waiving(Why.CHECKOUT, Why.IN_CHECKOUT)
    try:
        calls.judge("Bash", {"command": command})
    except Denied as denial:
        if denial.why in (Why.GIT, Why.GIT_FILES, Why.GIT_SETTINGS):
            return str(denial)
    return None


class ReadOnly:
    """For a conversation that looks at the workspace and changes nothing."""

    def check(self, tool: str, tool_input: Mapping[str, Any]) -> Verdict:
        if tool in READING_TOOLS:
            return Verdict(True)
        return Verdict(
            False,
            f"{tool} is not available: this conversation only reads. Look with Read, Grep and Glob, and say "
            "in your answer what should be run or changed.",
        )
