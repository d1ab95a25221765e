"""Keeping variables from all that Claude Code starts, while it still has its own login."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from leopold_driver.gate.claude_setup import ClaudeSetup
from leopold_driver.gate.credentials import Credentials
from leopold_driver.processes import Confinement

_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
_SCRIPT = Path(__file__).parent / "bin" / "leopold-shell"
# The script tells an MCP server from a command by these, so they must not come from an agent above us.
_MARKS = ("CLAUDE_PID", "CLAUDE_PROJECT_DIR")
# Claude Code takes what follows the last of these in a prefix for its arguments.
_OPTION = " -"


def for_claude(
    confinement: Confinement,
    credentials: Credentials,
    workspace: Path,
    *,
    shell_wrapper: Sequence[str] = (),
    servers: bool = True,
) -> Confinement:
    """With `servers`, it also has the variables that the owner's MCP servers name."""
    if not (credentials.variables or shell_wrapper):
        return confinement
    claude = ClaudeSetup(os.environ, workspace)
    needed = set(credentials.login_variables)
    if servers:
        needed |= claude.words_of_servers()
    confinement = confinement.without(
        [*_MARKS, *(name for name in credentials.variables if name not in needed)]
    )
    own_prefix = claude.variables.get(_PREFIX, "")
    variables = {
        "LEOPOLD_HIDDEN": " ".join(filter(str.isidentifier, credentials.variables)),
        "LEOPOLD_SHELL_WRAPPER": shlex.join(shell_wrapper),
        # A top-level bash that reads from a socket, as those of Claude Code do, runs ~/.bashrc each time.
        "SHLVL": "1",
        "LEOPOLD_OWN_PREFIX": own_prefix,
        "LEOPOLD_OWN_LAUNCHER": _as_shell_words(own_prefix),
        **_naming_script(confinement.environment(os.environ)),
    }
    pinned = {_PREFIX: variables[_PREFIX]}
    return replace(confinement, env={**confinement.env, **variables}, pinned=pinned)


def _naming_script(environment: Mapping[str, str]) -> dict[str, str]:
    if _OPTION not in str(_SCRIPT):
        return {_PREFIX: str(_SCRIPT)}
    return {
        _PREFIX: _SCRIPT.name,
        "PATH": f"{environment.get('PATH', os.defpath)}{os.pathsep}{_SCRIPT.parent}",
    }


def _as_shell_words(prefix: str) -> str:
    if not prefix:
        return ""
    program, option, rest = prefix.rpartition(_OPTION)
    if not program:
        return shlex.quote(prefix)
    return f"{shlex.quote(program)}{option}{rest}"
