"""Which files a command reads, and whether a credential is among them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.hidden import LONGEST_PATH
from leopold_driver.gate.rules.programs import INTERPRETERS
from leopold_driver.gate.rules.remote import CREDENTIAL_PRINTERS
from leopold_driver.gate.shell import marks, outside
from leopold_driver.gate.shell.call import Call

_TAKES_FOLDERS = {"tar", "zip", "7z", "diff", "cpio"}
_COPIES = {"cp", "scp", "rsync", "rclone", "ditto"}
_SEARCHES = {"rg", "ag", "ack", "rgrep", "ugrep"}
_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR][a-zA-Z]*|--(dereference-)?recursive|(--directories=)?recurse")
_PATH_IN_TEXT = re.compile(r"[\w./~-]+")


def judge(call: Call) -> None:
    if call.name not in ("echo", "printf"):
        judge_paths(named(call), call)
        judge_paths(swept(call), call, swept=True)


def judge_printing(call: Call) -> None:
    """Some programs print a credential from a store of their own."""
    hidden = call.shell.setting.hidden
    if not hidden or not hidden.hides():
        return
    prints = any(
        hidden.hides(kind) and outside.listed(table, call.name, call)
        for kind, table in CREDENTIAL_PRINTERS.items()
    )
    # `ps e` shows each process's environment.
    shows_environments = call.name == "ps" and re.fullmatch(
        r"[auxw]*e[auxw]*|-\w*E\w*", "".join(call.arguments[:1])
    )
    if (prints or shows_environments) and "--help" not in call.arguments:
        call.refuse(Denied(Why.CREDENTIAL, call.shown))


def judge_paths(words: Sequence[str], call: Call, *, swept: bool = False) -> None:
    hidden = call.shell.setting.hidden
    if not hidden or not hidden.hides():
        return
    for word in dict.fromkeys(words):
        # What `find` lists takes a walk to know, so that is done only where it could meet a credential.
        starts = call.shell.disk.starts_of(word)
        if starts and not any(hidden.reached(start, swept=True) for start in paths(starts, call)):
            continue
        for path in paths([word], call):
            found = hidden.reached(path, swept=swept)
            if found:
                call.refuse(Denied(Why.CREDENTIAL_FILE, marks.shown(found)))


def named(call: Call) -> list[str]:
    """Every word that may be a file, as in `--file=x`, curl's `@x`, docker's `x:/x` or a line of code."""
    pieces = [piece for word in call.arguments for piece in (re.split("[=@]", word)[-1], word.split(":")[0])]
    words = [*call.words, *(os.path.expanduser(piece) for piece in pieces if piece not in call.words)]
    if call.name.rstrip("0123456789.") in INTERPRETERS or call.name.endswith("awk"):
        words += named_in(marks.plain(" ".join([*call.arguments, call.stdin or ""])))
    return words


def named_in(text: str) -> list[str]:
    return [os.path.expanduser(word) for word in _PATH_IN_TEXT.findall(text)]


def swept(call: Call) -> list[str]:
    """The words for folders whose every file is read."""
    operands = [word for word in call.arguments if not word.startswith("-")]
    recursive_grep = call.name.endswith("grep") and any(map(_RECURSIVE.fullmatch, call.arguments))
    if recursive_grep or call.name in _SEARCHES:
        places = [word for word in operands[1:] if any(map(call.view.has, paths([word], call)))]
        return places or (["."] if recursive_grep or call.stdin is None else [])
    if call.name in _COPIES:
        return operands[:-1]
    if call.name == "tar" and "-C" in call.arguments[:-1]:
        folder = call.arguments[call.arguments.index("-C") + 1]
        return [os.path.join(folder, word) for word in operands if word != folder]
    return operands if call.name in _TAKES_FOLDERS else []


def paths(words: Sequence[str], call: Call) -> Iterator[str]:
    """What the words may mean, less what cannot be worked out."""
    for word in dict.fromkeys(words):
        if 0 < len(word) < LONGEST_PATH:
            with suppress(Denied):
                yield from call.shell.disk.paths(call.state.locate(word), counted=False)
