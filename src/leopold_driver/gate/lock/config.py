"""The config layer: settings in the environment that apply to the workspace's repositories alone."""

import os
import re
import shlex
import string
from collections.abc import Iterator, Sequence
from pathlib import Path

from leopold_driver.files import replace_file
from leopold_driver.gate.lock.repositories import Repository

# Exported by a git hook or alias that started us, these would send a test's git to the owner's repository.
LEAKING = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
)
# The hooks add a line to this file for each command that overwrote files in the working tree.
WIPES = "wipes"

# Git quotes the address when the push fails, so it doubles as the explanation.
_NOWHERE = "/dev/null/Leopold has locked git, so nothing is pushed/"
_PRELUDE = r"""#!/bin/sh
refuse() {
    echo "Leopold has locked git in this repository. Leave your changes in the working tree." >&2
    exit 1
}
caller() { { tr '\0' ' ' < "/proc/$PPID/cmdline" || ps -ww -o args= -p "$PPID"; } 2> /dev/null; }
ran() { caller | grep -Eq " ($1)( |\$)"; }
note() { { echo "$1" >> "$wipes"; } 2> /dev/null; exit 0; }
"""
_HOOKS = {
    "pre-commit": "refuse",
    "pre-merge-commit": "refuse",
    "pre-push": "refuse",
    "pre-rebase": "refuse",
    "reference-transaction": """
[ "$1" = prepared ] || exit 0
while read -r old new ref; do
    case $ref in
        refs/remotes/* | refs/prefetch/*) ;;
        refs/tags/*) ran fetch || refuse ;;
        *) refuse ;;
    esac
done""",
    # Git has no hook that runs before it overwrites files, so these two can only tell.
    "post-checkout": '[ "$3" = 1 ] || note "git checkout or git restore"',
    "post-index-change": """
[ "$1" = 1 ] && ! ran 'commit|stash' || exit 0
ran reset && note "git reset --hard"
ran 'checkout|switch' && ran '-[a-z]*f[a-z]*|--force|--discard-changes' && note "git checkout --force"
ran read-tree && ran -u && note "git read-tree -u"
exit 0""",
}


def install_config(repositories: Sequence[Repository], folder: Path) -> dict[str, str]:
    """Write the hooks and settings, and return the variables that bring them in after the user's own."""
    hooks = folder / "hooks"
    hooks.mkdir(parents=True, exist_ok=True)
    env = {"GIT_OPTIONAL_LOCKS": "0"}
    if not repositories:
        return env
    for name, body in _HOOKS.items():
        script = f"{_PRELUDE}wipes={shlex.quote(str(folder / WIPES))}\n{body}\n"
        _write(hooks / name, script, 0o755)
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for number, repository in enumerate(repositories):
        settings = folder / f"config-{number}"
        _write(settings, "".join(_settings(repository, hooks)), 0o600)
        pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", str(repository.common_dir)).replace("\n", "?")
        # With a slash it matches what lies below: the git folders of linked worktrees and submodules.
        for scope in (pattern, f"{pattern}/"):
            env[f"GIT_CONFIG_KEY_{count}"] = f"includeIf.gitdir:{scope}.path"
            env[f"GIT_CONFIG_VALUE_{count}"] = str(settings)
            count += 1
    return env | {"GIT_CONFIG_COUNT": str(count)}


def _settings(repository: Repository, hooks: Path) -> Iterator[str]:
    yield f"[core]\nhooksPath = {_quoted(str(hooks))}\nfsmonitor = false\n"
    yield "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    nowhere = f"[url {_quoted(_NOWHERE)}]\n"
    yield f'{nowhere}pushInsteadOf = ""\n'
    for key, value in repository.routes:
        name, _, kind = key.partition(".")[2].rpartition(".")
        if kind == "url":
            yield f"[remote {_quoted(name)}]\npushurl = {_quoted(_NOWHERE)}\n"
        elif kind == "pushurl" and value:
            # A push goes to every pushurl, and only insteadOf rewrites one.
            yield f"{nowhere}insteadOf = {_quoted(value)}\n"
        elif kind == "pushinsteadof":
            # The longest prefix wins, so the user's own rule is outdone by one character.
            longer = (value + letter for letter in f"{string.ascii_letters}{string.digits}/:._-~")
            yield nowhere + "".join(f"pushInsteadOf = {_quoted(prefix)}\n" for prefix in longer)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _write(path: Path, text: str, mode: int) -> None:
    content = os.fsencode(text)
    if not (path.exists() and path.read_bytes() == content):
        replace_file(path, content, mode=mode)
