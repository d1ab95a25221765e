# ruff: noqa: SIM905 (as list literals, these tables would take a line for each word)
"""Git is an allow-list: a command that is not named here as reading is denied."""

import re
from dataclasses import dataclass

#: These only read, whatever their arguments.
READERS = frozenset(
    """
    annotate archive blame cat-file check-attr check-ignore check-mailmap check-ref-format cherry column
    count-objects describe diff diff-files diff-index diff-tree fast-export for-each-ref format-patch
    get-tar-commit-id grep help log ls-files ls-remote ls-tree merge-base name-rev patch-id range-diff
    rev-list rev-parse shortlog show show-branch show-index show-ref status stripspace var verify-commit
    verify-pack verify-tag version whatchanged
    """.split()
)


@dataclass(frozen=True)
class Reading:
    """When a command that can also write only reads."""

    bare: int = -1  # with at most this many operands
    verbs: str = ""  # or when its first operand is one of these
    flags: str = ""  # or with one of these flags
    never: str = ""  # but not with any of these
    valued: str = ""


_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_DRY = "-n --dry-run"

SOMETIMES_READERS = {
    "add": Reading(flags=_DRY),
    "apply": Reading(flags="--check --stat --numstat --summary", never="--apply"),
    "bisect": Reading(verbs="log visualize view terms"),
    "branch": Reading(
        bare=0,
        flags=f"-l --list {_FILTERS}",
        never="-d -D -m -M -c -C -f -u -t --delete --move --copy --force --set-upstream-to --unset-upstream "
        "--edit-description --track",
        valued="--sort --format",
    ),
    "bundle": Reading(verbs="verify list-heads"),
    "clean": Reading(flags=_DRY, never="-i --interactive --no-dry-run", valued="-e --exclude"),
    "config": Reading(
        bare=1,
        verbs="get list",
        flags="-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool",
        never="-e --edit --add --unset --unset-all --replace-all --remove-section --rename-section",
        valued="-f --file --blob --type --default",
    ),
    "fsck": Reading(bare=99, never="--lost-found"),
    "hash-object": Reading(bare=99, never="-w", valued="-t"),
    "interpret-trailers": Reading(bare=99, never="--in-place"),
    "lfs": Reading(bare=0, verbs="ls-files status env version"),
    "merge-file": Reading(flags="-p --stdout", valued="-L"),
    "merge-tree": Reading(bare=3, never="--write-tree"),
    "mv": Reading(flags=_DRY),
    "notes": Reading(bare=0, verbs="list show get-ref", valued="--ref"),
    "prune": Reading(flags=_DRY),
    "reflog": Reading(bare=99, valued="-n"),
    "remote": Reading(bare=0, verbs="show get-url"),
    "replace": Reading(bare=0, flags="-l --list", never="-d --delete --convert-graft-file"),
    "rerere": Reading(verbs="status diff remaining"),
    "rm": Reading(flags=_DRY),
    "sparse-checkout": Reading(verbs="list"),
    "stash": Reading(verbs="list show", valued="-m --message"),
    "submodule": Reading(bare=0, verbs="status summary"),
    "symbolic-ref": Reading(bare=1, never="-d --delete", valued="-m"),
    "tag": Reading(
        bare=0,
        flags=f"-l --list -n -v --verify {_FILTERS}",
        never="-a -s -u -d -f -m -F --annotate --sign --delete --force --message --file",
        valued="--sort --format -m -F -u",
    ),
    "worktree": Reading(verbs="list"),
}
#: First operands that make a command write, where any other is a name.
WRITING_VERBS = {"reflog": ("expire", "delete", "drop", "write"), "config": ("edit",)}

#: `git apply` changes only the working files, unless it has one of these.
APPLY_BEYOND_FILES = "-3 -N --3way --index --cached --intent-to-add --unsafe-paths --build-fake-ancestor"
APPLY_VALUED = "-p -C --directory --exclude --include --whitespace"

#: Flags of reading commands that name a file to write.
OUTPUT_FLAGS = {"archive": "-o --output", "format-patch": "-o --output-directory --output"}
#: Flags that come before the command and take a value.
GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source"
CLONE_VALUED = (
    "-b --branch -o --origin -c --config -j --jobs -u --upload-pack --depth --reference --template --filter "
    "--separate-git-dir --shallow-since --shallow-exclude --initial-branch --object-format"
)

#: These send work elsewhere, so they are denied in a temp repository too.
SENDERS = frozenset({"push", "send-pack", "send-email", "http-push", "imap-send", "svn", "p4", "subtree"})

#: How a program loads a git library, and the calls into one that write.
LIBRARIES = re.compile(r"\b(?:import|from) +(?:git|pygit2|dulwich)\b|\b(?:simple|isomorphic)-git\b")
LIBRARY_WRITES = re.compile(
    r"(?:\b(?:index|git|porcelain|origin|remote|head)|(?:Git|remote|\))\(\))"
    r"\s*\.(add|commit|push|pull|reset|checkout|merge|rebase)\("
    r"|\.(?:create|delete)_(commit|tag|branch|head|remote)\("
)

#: Settings and variables that hold a command for git to run.
COMMAND_SETTINGS = re.compile(r"core\.(pager|editor|sshcommand|fsmonitor)|diff\.external|pager\..*", re.I)
COMMAND_VARIABLES = ("GIT_PAGER", "GIT_EXTERNAL_DIFF", "GIT_SSH_COMMAND", "GIT_EDITOR")
#: Variables that point git at a repository.
PLACE_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
#: Variables that carry the lock's next layer.
LOCK_VARIABLES = re.compile(r"GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+|PARAMETERS)")

_LEAVE = "Leave your changes in the working tree, unstaged; committing them is not your job."
_BY_HAND = "To undo an edit, edit the file back; `git show HEAD:path` prints the committed version."
_STAY = "Stay on this branch; `git show REV:path` and `git diff REV` read any other."

ADVICE = {
    "": "Commands that only read, such as status, diff, log and show, work. " + _LEAVE,
    **dict.fromkeys(("add", "commit", "tag", "branch"), _LEAVE),
    **dict.fromkeys(("reset", "restore", "revert"), _BY_HAND),
    **dict.fromkeys(("switch", "merge", "rebase", "cherry-pick", "worktree"), _STAY),
    **dict.fromkeys(("fetch", "pull"), "Work with what is here, or clone into a temp folder and read there."),
    **dict.fromkeys(("clone", "init"), "Make the repository in a temp folder, where git works as usual."),
    "checkout": f"{_STAY} {_BY_HAND}",
    "push": "Nothing is pushed from a run. Say in your report what is ready to be pushed.",
    "stash": "To try the committed code, unpack it in a temp folder: `git archive HEAD | tar -x -C FOLDER`.",
    "clean": "Delete the files that you made with `rm`, by name.",
    "mv": "Use plain `mv`.",
    "rm": "Use plain `rm`.",
    "apply": "Apply it to the working files alone: no `--index`, `--cached` or `--3way`.",
    "config": "For a setting in one command, use `git -c name=value`.",
}
