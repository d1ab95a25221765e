"""The config layer: settings in the environment that apply to the locked repositories alone."""

import os
import re
import shlex
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from leopold_driver.files import replace_file
from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import config_hook_switches

# The hooks leave an empty file in this folder for each thing they saw done. Its name says what.
NOTES = "notes"
WIPED = "overwrote files in the working tree"

# Git quotes the address when the push fails, so it doubles as the explanation.
_NOWHERE = "/dev/null/Leopold has locked git, so nothing is pushed/"
_PRELUDE = r"""#!/bin/sh
refuse() {
    echo "Leopold has locked git in this repository. Leave your changes in the working tree." >&2
    exit 1
}
caller() { { tr '\0' ' ' < "/proc/$PPID/cmdline" || ps -ww -o args= -p "$PPID"; } 2> /dev/null; }
ran() { caller | grep -Eq " ($1)( |\$)"; }
note() { touch "$notes/$1" 2> /dev/null; exit 0; }
wipe() { note "$1 $wiped"; }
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
    # Git has no hook that runs before it overwrites files or the index, so these two can only tell.
    "post-checkout": '[ "$3" = 1 ] || wipe "git checkout or git restore"',
    "post-index-change": """
set -f
for command in $(caller); do
    case $command in
        commit | stash | status | diff | describe) exit 0 ;;
        add | stage | rm | mv | apply | update-index) break ;;
        reset | restore | read-tree | checkout | switch) break ;;
    esac
    command=
done
case $1:$command in
    1:reset) wipe "git reset --hard" ;;
    1:read-tree) ran -u && wipe "git read-tree -u" ;;
    1:checkout | 1:switch) ran '-[a-z]*f[a-z]*|--force|--discard-changes' && wipe "git checkout --force" ;;
esac
case $command in
    "" | checkout | switch) exit 0 ;;
    restore) ran '--staged|-W?SW?' || exit 0 ;;
esac
# A tool's scratch index is its own business.
[ -n "$GIT_INDEX_FILE" ] || ran '--refresh|--really-refresh' || note "git $command wrote to the index"
exit 0""",
}

# A setting for the environment: its key and its value.
Include = tuple[str, str]


def install_config(
    git_folders: Mapping[Path, Repository], folder: Path, lfs_storage: Path | None, *, writable: bool = False
) -> list[Include]:
    """Write hooks and settings to `folder`, for the repositories that git will find in these git folders.

    `writable` ones get no hooks at all. Their pushes still go nowhere.
    """
    if not git_folders:
        return []
    hooks = folder / "hooks"
    hooks.mkdir(parents=True, exist_ok=True)
    (folder / NOTES).mkdir(exist_ok=True)
    variables = f"notes={shlex.quote(str(folder / NOTES))}\nwiped={shlex.quote(WIPED)}\n"
    for name, body in _HOOKS.items():
        _write(hooks / name, f"{_PRELUDE}{variables}{body}\n", 0o755)
    if writable:
        hooks = Path(os.devnull)
    if lfs_storage:
        lfs_storage.mkdir(exist_ok=True)
    includes = []
    for number, (git_folder, repository) in enumerate(git_folders.items()):
        settings = folder / f"config-{number}"
        _write(settings, "".join(_settings(repository, hooks, lfs_storage)), 0o600)
        pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", str(git_folder)).replace("\n", "?")
        # With a slash it matches what lies below: the git folders of linked worktrees and submodules.
        includes += [(f"includeIf.gitdir:{scope}.path", str(settings)) for scope in (pattern, f"{pattern}/")]
    return includes


def config_hooks_off(folders: Iterable[Path]) -> list[Include]:
    """Turns off the hooks that the owner's config defines for git in these folders."""
    switches = (
        switch for folder in folders if folder.is_dir() for switch in config_hook_switches(cwd=folder)
    )
    return [(switch, "false") for switch in dict.fromkeys(switches)]


def environment(includes: Sequence[Include]) -> dict[str, str]:
    """The variables that bring these settings in after the user's own."""
    env = {"GIT_OPTIONAL_LOCKS": "0"}
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(includes, inherited):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
        env["GIT_CONFIG_COUNT"] = str(number + 1)
    return env


def _settings(repository: Repository, hooks: Path, lfs_storage: Path | None) -> Iterator[str]:
    yield f"[core]\nhooksPath = {quoted(str(hooks))}\nfsmonitor = false\n"
    yield "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    if lfs_storage:
        yield f"[lfs]\nstorage = {quoted(str(lfs_storage))}\n"
    nowhere = f"[url {quoted(_NOWHERE)}]\n"
    yield f'{nowhere}pushInsteadOf = ""\n'
    for key, value in repository.routes:
        name, _, kind = key.partition(".")[2].rpartition(".")
        if kind == "url":
            yield f"[remote {quoted(name)}]\npushurl = {quoted(_NOWHERE)}\n"
        elif kind == "pushurl" and value:
            # A push goes to every pushurl, and only insteadOf rewrites one.
            yield f"{nowhere}insteadOf = {quoted(value)}\n"
        elif kind == "pushinsteadof":
            # The longest prefix wins, so the user's own rule is outdone by one character.
            longer = (value + letter for letter in f"{string.ascii_letters}{string.digits}/:._-~")
            yield nowhere + "".join(f"pushInsteadOf = {quoted(prefix)}\n" for prefix in longer)


def quoted(text: str) -> str:
    """A value or a subsection's name, as a git config file takes it."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _write(path: Path, text: str, mode: int) -> None:
    content = os.fsencode(text)
    if not (path.exists() and path.read_bytes() == content):
        replace_file(path, content, mode=mode)
