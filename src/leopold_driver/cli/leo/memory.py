"""`leo memory`. All of it is the owner's: the history holds what an agent may not be allowed to read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from leopold_driver.cli.leo.forget import forget
from leopold_driver.cli.leo.options import Where, located, remember
from leopold_driver.cli.terminal import agrees, new_app, say
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.text import at_most, counted

if TYPE_CHECKING:
    from leopold_driver.leo.memory.store import Change

ChangeId = Annotated[int | None, Argument(metavar="[ID]", help="A change, as `leo memory log` numbers it.")]
FileOption = Annotated[Path | None, Option(help="Only what changed in this file.")]
_BRIEF_LINES = 8


def register(app: typer.Typer) -> None:
    memory = new_app("See and take back changes to the memory, USER.md, the persona and prompts, or forget.")
    memory.callback(help=memory.info.help)(remember)
    for command in (log, undo, accept, forget):
        memory.command()(command)
    app.add_typer(memory, name="memory")


@located
def log(
    where: Where,
    number: ChangeId = None,
    file: FileOption = None,
    limit: Annotated[int, Option("-n", "--limit", min=1, help="How many changes to show.")] = 20,
) -> None:
    """Show what changed, when, and who wrote it, the newest first. With an ID, show that change whole."""
    from leopold_driver.leo.memory.history import changes
    from leopold_driver.leo.memory.undo import numbered, only_file

    config = where.load_to_change()
    history = changes(config)
    if number is not None:
        history = [numbered(history, number)]
    history = only_file(history, file)
    if not history:
        say("No change has been recorded.")
    for change in history[:limit]:
        _show(config, change, is_whole=number is not None)
    if len(history) > limit:
        say(f"--limit {len(history)} shows the older ones too.", "dim")


@located
def undo(where: Where, number: ChangeId = None, file: FileOption = None) -> None:
    """Take a change back, by default the latest. Later edits stay."""
    from leopold_driver.leo.memory import undo as undoing

    config = where.load_to_change()
    change = undoing.undo(config, number, file)
    _show(config, change, is_whole=False)
    say(f"Undone. `leo memory undo {change.id}` puts it back.", "green")


@located
def accept(
    where: Where,
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="By default, each in turn.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Make what a task wrote your own word, so that it counts as instructions everywhere."""
    from leopold_driver.leo.memory import undo as undoing
    from leopold_driver.leo.memory.watched import is_same_file

    config = where.load_to_change()
    found = undoing.material(config)
    paths = [path for path in sorted(found) if file is None or is_same_file(path, file)]
    if not paths:
        say("No line there is held as material.")
    for path in paths:
        say(str(path), "bold")
        for line, writers in found[path].items():
            authors = " or ".join(str(writer.author) for writer in writers)
            say(redact(config, f"  {authors}: {line}"))
        if yes or agrees("Take these lines as your own?"):
            undoing.accept(config, path, set(found[path]))
            say(f"Accepted {counted(len(found[path]), 'line')}.", "green")


def _show(config: Config, change: "Change", *, is_whole: bool) -> None:
    from leopold_driver.leo.memory import wording

    say(wording.heading(change, config.timezone), "bold")
    for edit in change.edits:
        say(f"  {wording.file_heading(edit)}")
        lines = wording.changed_lines(edit)
        for line in lines if is_whole else at_most(lines, _BRIEF_LINES):
            say(f"    {redact(config, line)}", {"+": "green", "-": "red"}.get(line[0], "dim"))
