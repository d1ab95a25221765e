"""The two policies: the worker's gate, and reading only."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.hidden import Hidden
from leopold_driver.gate.places import Copy, Places
from leopold_driver.gate.rules.tools import READING_TOOLS
from leopold_driver.gate.view import View
from leopold_driver.session.policy import Verdict

if TYPE_CHECKING:
    from leopold_driver.gate.calls import Calls


class Gate:
    """Decides whether a tool call may run. It reads the disk, never writes, and can be shared by threads.

    `protect` holds globs that may not be changed, `allow` and `deny` hold command prefixes, and `locked`
    holds files or folders that may only be read. Ignored files that exist now are kept from being lost, so
    make one gate for a whole run. `credentials` is the guardrail's value. `own_pids` says that the agent has
    a pid namespace of its own, where no signal can reach anyone else.
    """

    def __init__(
        self,
        workspace: str | Path,
        *,
        protect: Sequence[str] = (),
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        locked: Sequence[Path] = (),
        credentials: Sequence[str] = ("hide",),
        own_pids: bool = False,
    ) -> None:
        self._calls = _calls(workspace, protect, allow, deny, locked, credentials, own_pids)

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
    credentials: Sequence[str] = ("hide",),
    own_pids: bool = False,
) -> Gate:
    """A gate for an agent in a private copy of a checkout. `workspace` is `copy_root` or a folder below it.

    If the copy is `mounted` over the checkout, the checkout's paths mean the copy's files. If not, nothing
    may change the checkout or run in it. What is `locked` in the checkout is locked in the copy too.
    """
    in_copy = Copy(os.path.realpath(copy_root), os.path.realpath(checkout_root), mounted)
    gate = Gate.__new__(Gate)
    gate._calls = _calls(workspace, protect, allow, deny, locked, credentials, own_pids, in_copy)
    return gate


def _calls(
    workspace: str | Path,
    protect: Sequence[str],
    allow: Sequence[str],
    deny: Sequence[str],
    locked: Sequence[Path],
    credentials: Sequence[str],
    own_pids: bool,
    in_copy: Copy | None = None,
) -> "Calls":
    # Imported here, since commands that make no gate should not wait for the shell parser.
    from leopold_driver.gate.calls import Calls
    from leopold_driver.gate.shell.state import Setting, prefixes

    if any(isinstance(value, str) for value in (protect, allow, deny, locked, credentials)):
        raise TypeError("protect, allow, deny, locked and credentials each take a list, not one string")
    environment = dict(os.environ)
    places = Places(
        os.path.expanduser(workspace), protect, [str(path) for path in locked], environment, in_copy
    )
    hidden = Hidden(credentials, places.workspace, places.view)
    return Calls(Setting(places, environment, prefixes(allow), prefixes(deny), hidden, own_pids))


def git_objection(gate: Gate, command: str) -> str | None:
    """For a command that the owner wrote. They may do as they like, except to git."""
    about_git = (Why.GIT, Why.GIT_FILES, Why.GIT_SETTINGS)
    # Judging stops at the first denial, and another kind must not hide a later `git commit`.
    calls = gate._calls.waiving(*(why for why in Why if why not in about_git))
    try:
        calls.judge("Bash", {"command": command})
    except Denied as denial:
        if denial.why in about_git:
            return str(denial)
    return None


class ReadOnly:
    """For a conversation that looks at the workspace and changes nothing.

    Relative paths start at `cwd`, by default this process's folder. `credentials` is the guardrail's value.
    """

    def __init__(self, cwd: str | Path = ".", *, credentials: Sequence[str] = ("hide",)) -> None:
        self._cwd = cwd
        self._credentials = credentials

    def check(self, tool: str, tool_input: Mapping[str, Any]) -> Verdict:
        if tool in READING_TOOLS:
            return self._read(tool, tool_input)
        return Verdict(
            False,
            f"{tool} is not available: this conversation only reads. Look with Read, Grep and Glob, and say "
            "in your answer what should be run or changed.",
        )

    def _read(self, tool: str, tool_input: Mapping[str, Any]) -> Verdict:
        try:
            Hidden(self._credentials, os.path.realpath(self._cwd), View()).judge(tool, tool_input)
        except Denied as denial:
            return Verdict(False, str(denial))
        return Verdict(True)
