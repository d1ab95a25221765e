"""Each way that the gate says no, with what the model should do instead."""

from enum import Enum

_ASK = "If the item cannot be done without it, report that you are blocked and say why."


class Why(Enum):
    GIT = "`{0}` is denied: git is read-only here. {1}"
    GIT_FILES = (
        "{0} is part of git's own files, which are read-only here. Change the working files and leave git "
        "to the owner; a repository of your own can live in a temp folder."
    )
    GIT_SETTINGS = "{0} keeps git read-only and must stay as it is. Run the command without changing it."
    LOCKED = (
        "{0} belongs to the brief or the run: read it, but do not change it. The driver ticks the plan and "
        "logs decisions, so put what you have to say in your report."
    )
    SETTINGS = (
        "{0} configures Claude Code, and only the owner changes that. Describe the change in your report."
    )
    PROTECTED = "The owner's guardrails protect {0}. Leave it as it is and change other files. " + _ASK
    ROOT = "That would take all of {0}. Name the files or folders inside the workspace that you mean."
    OUTSIDE = "{0} is outside the workspace. Use a path in the workspace or in a temp folder. " + _ASK
    CHECKOUT = (
        "{0} is in the checkout, which changes only when finished work lands. Items work in a private copy: "
        "use {1}, or a path relative to the workspace."
    )
    IN_CHECKOUT = (
        "That would run in {0}, which is in the checkout and does not have this item's work. Items work in "
        "a private copy: run it in {1}, or use a path relative to the workspace."
    )
    IGNORED = (
        "{0} was here before the run and git ignores it, so it may be the owner's only copy. Leave it in "
        "place: write to a new file, or narrow the command so that it is left out."
    )
    EVERY_EDIT = (
        "`{0}` would undo every uncommitted edit, the owner's and earlier items' too. Name the files that "
        "you mean: `git diff -- FILE | git apply -R`."
    )
    PUBLISH = (
        "`{0}` publishes or changes something beyond this machine, which is the owner's to do. Build and "
        "test locally, and give the command in your report."
    )
    REMOTE = (
        "`{0}` sends data to, or acts on, a host or database beyond this machine, which is the owner's to "
        "do. Use one on localhost, or give the command in your report."
    )
    DATA = (
        "`{0}` destroys data that no snapshot holds, and it may be the owner's. Use a database with `test` "
        "in its name, or leave the data in place. " + _ASK
    )
    HISTORY = (
        "`{0}` is denied: version control is read-only here. Change the working files, and leave recording "
        "them to the owner."
    )
    SIGNAL = (
        "`{0}` is not aimed only at running processes that you started, so it could end the owner's work or "
        "this run. Save `$!` when you start one, and signal that pid. If yours has ended, leave the signal "
        "out; if another holds your port, use a different port."
    )
    CREDENTIAL_FILE = (
        "That would read {0}, which the `credentials` guardrail hides. Do without it, or narrow the search "
        "so that it is left out. " + _ASK
    )
    CREDENTIAL = "`{0}` prints a credential, which the `credentials` guardrail hides. Do without it. " + _ASK
    MACHINE = "`{0}` changes this machine beyond the workspace. Give the command in your report. " + _ASK
    FORBIDDEN = "The owner's guardrails deny `{0}`. Do the work another way. " + _ASK
    UNCLEAR = (
        "The gate cannot tell {0}, so it might touch something locked. Spell it out: a plain command with "
        "literal names and paths, in several calls if need be."
    )
    TOOL = "{0} is not available in this run. {1}"


#: The denials that an `allow` prefix in the guardrails lifts.
EXCUSABLE = frozenset(
    {
        Why.OUTSIDE,
        Why.IGNORED,
        Why.PUBLISH,
        Why.REMOTE,
        Why.DATA,
        Why.HISTORY,
        Why.MACHINE,
        Why.SIGNAL,
        Why.CREDENTIAL,
    }
)


class Denied(Exception):
    def __init__(self, why: Why, *details: str) -> None:
        super().__init__(why.value.format(*details))
        self.why = why
