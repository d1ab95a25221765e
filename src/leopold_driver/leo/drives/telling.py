"""/tell: the owner's guidance, for the drive that it names or the only one that it could mean."""

import re
from collections.abc import Sequence
from pathlib import Path

from leopold_driver.driver.control import tell as guidance
from leopold_driver.driver.control.undo import numbered
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.errors import UsageError
from leopold_driver.leo.drives.runs import Listed
from leopold_driver.leo.drives.wording import literal

_ITEM = re.compile(r"item\s+([0-9]{1,9})\s*:(.*)", re.IGNORECASE | re.DOTALL)
_HOW = "Write `/tell TEXT` to guide a drive, or `/tell item 3: TEXT` for one item."


def tell(runs: Sequence[Listed], words: str) -> str:
    if not words.strip():
        return _HOW
    folder, text = _addressed(runs, words)
    brief, folder = load_as_driven(folder.plan_path, folder.root)
    item = None
    if match := _ITEM.fullmatch(text.strip()):
        item, text = numbered(brief.plan, int(match[1])), match[2]
    told = guidance.tell(brief, folder, item, text)
    return literal(f"{brief.workspace.name}: {told.in_words(item)}")


def _addressed(runs: Sequence[Listed], words: str) -> tuple[StateFolder, str]:
    """The run that the words are for, and the words without its name."""
    name, colon, rest = words.partition(":")
    known = [(run, run.folder) for run in runs if run.folder]
    # A phone capitalises whatever it can.
    named = [
        (run, folder)
        for run, folder in known
        if colon and name.strip().casefold() in (run.name.casefold(), str(folder.plan_path).casefold())
    ]
    meant = named or known
    meant = [(run, folder) for run, folder in meant if run.running] or meant
    if len(meant) == 1:
        return meant[0][1], rest if named else words
    if not meant:
        raise UsageError("There is no drive to tell. /drives shows the runs.")
    choices: list[str | Path] = [run.name for run, _ in meant]
    if len(set(choices)) < len(choices):
        choices = [folder.plan_path for _, folder in meant]
    forms = " or ".join(f"“/tell {choice}: TEXT”" for choice in choices)
    raise UsageError(f"Nothing was logged, since that could mean several runs. Write {forms}.")
