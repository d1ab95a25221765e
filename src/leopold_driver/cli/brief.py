"""`leopold brief`."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leopold_driver.brief.markdown import normalise, read_text
from leopold_driver.cli.terminal import say
from leopold_driver.driver.journal.folder import Busy, StateFolder
from leopold_driver.errors import BriefError, UsageError
from leopold_driver.person import PersonLeft

if TYPE_CHECKING:
    from leopold_driver.interview.papers import Papers
    from leopold_driver.interview.record import Record

_PATH_HELP = "The brief's folder. By default the nearest .leopold/, or a new one at the repository's root."


def brief(
    path: Annotated[Path | None, typer.Argument(metavar="[BRIEF]", help=_PATH_HELP)] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Start from a spec or an issue's text.")
    ] = None,
    template: Annotated[
        bool, typer.Option("--template", help="Write commented files to fill in, with no model.")
    ] = False,
    model: Annotated[
        str | None, typer.Option("--model", metavar="NAME", help="The model that interviews you.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again rather than resume.")] = False,
) -> None:
    """Write or revise a brief, by talking it through."""
    from leopold_driver.interview.papers import PLAN, Papers, find_folder, paths_in

    if template and (source or model or fresh):
        raise UsageError("--template holds no interview, so it takes no --from, --model or --fresh.")
    folder = find_folder(path)
    state = StateFolder(paths_in(folder)[PLAN])
    if state.is_claimed():
        raise Busy("A drive is running on this brief. Wait for it, or end it with `leopold stop`.")
    if template:
        _write_template(folder)
        return
    from leopold_driver.interview.debate import add_document
    from leopold_driver.interview.record import open_record

    papers = Papers.read(folder)
    document = normalise(read_text(source)) if source else ""
    if source and not document.strip():
        raise BriefError("is empty; give a file with the text to start from", source)
    workspace = papers.workspace()
    with open_record(state, fresh=fresh) as record:
        say(f"{'Revising the' if papers.saved else 'A new'} brief in {folder}", "bold")
        say(f"The interviewer reads {workspace}. Nothing is written until you accept a draft.", "dim")
        if record.progress.remarks or record.progress.draft:
            say("Resuming where you left off. To start again, add --fresh.", "dim")
        say("Ctrl-C stops, and keeps your answers.", "dim")
        if source:
            add_document(record, source, document)
        _interview(papers, record, model)


def _interview(papers: "Papers", record: "Record", model: str | None) -> None:
    from leopold_driver.cli.dialogue import Terminal
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.interview.debate import Debate
    from leopold_driver.interview.record import Progress

    debate = Debate(papers, record, Terminal(), model)
    say(f"Paid by {debate.login.words}.\n", "dim")
    written = None
    try:
        with suppress(PersonLeft):
            if (written := run_until_signal(debate.hold)) is None:
                raise typer.Exit(130)
    finally:
        cost = f"The interview has cost {debate.cost}."
        if written is not None:
            say(f"Wrote {', '.join(written)}." if written else "The brief is unchanged.", "green")
            say(cost)
            say(f"\nNext:\n  leopold rehearse {_quoted(papers.folder)}")
            say(f"  leopold drive {_quoted(papers.folder)}")
        elif record.progress != Progress():
            say(f"{cost} It is saved; to go on, run `leopold brief {_quoted(papers.folder)}`.", "yellow")


def _write_template(folder: Path) -> None:
    from leopold_driver.interview.template import write_template

    for file, made in write_template(folder).items():
        say(f"Wrote {file}" if made else f"Kept {file}, which was there already", "" if made else "dim")
    say(f"\nFill them in, then see how they are read:\n  leopold drive {_quoted(folder)} --dry-run")


def _quoted(folder: Path) -> str:
    here = Path.cwd()
    return shlex.quote(str(folder.relative_to(here) if folder.is_relative_to(here) else folder))
