"""`leopold report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leopold_driver.brief import Brief
from leopold_driver.cli.terminal import BriefArgument, console, say
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file

if TYPE_CHECKING:
    from leopold_driver.driver.report.values import Report

_STYLES = {"markdown.h2": "bold underline", "markdown.h3": "bold", "markdown.code": "cyan"}


def report(
    path: BriefArgument = None,
    html: Annotated[
        Path | None,
        typer.Option("--html", metavar="FILE", help="Write one page, with a timeline and the diffs."),
    ] = None,
) -> None:
    """Show what needs you, the doubtful decisions, and a receipt for each item."""
    from leopold_driver.driver.report.derive import read_report
    from leopold_driver.driver.report.markdown import as_markdown

    brief, folder = load_as_driven(path)
    current = read_report(brief, folder)
    if html:
        _write_page(brief, folder, current, html.expanduser())
    elif console().is_terminal:
        _show(current)
    else:
        sys.stdout.write(as_markdown(current))


def _show(current: "Report") -> None:
    from rich.markdown import Markdown
    from rich.theme import Theme

    from leopold_driver.driver.report.markdown import Command, blocks

    screen = console()
    screen.push_theme(Theme(_STYLES))
    # Rich would centre the headline.
    _, *body = blocks(current)
    say(current.headline, "bold")
    for block in body:
        if isinstance(block, Command):
            say(f"  {block.line}", "bold cyan")
            continue
        if block.startswith("#"):
            screen.print()
        screen.print(Markdown(block, code_theme="ansi_dark"))


def _write_page(brief: Brief, folder: StateFolder, current: "Report", path: Path) -> None:
    from leopold_driver.driver.report.page import as_html, is_page
    from leopold_driver.driver.workspace.sources import snapshots_of

    if path.resolve() in {file.resolve() for file in brief.files}:
        raise UsageError(f"{path} is a file of the brief. Give the page another name, such as report.html.")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise UsageError(f"The page cannot be written to {path}. Name a file in a folder that exists.")
    if path.exists() and path.stat().st_size and not is_page(path):
        raise UsageError(f"{path} exists, and is not a page of Leopold's. Give another name, or remove it.")
    replace_file(path, as_html(current, snapshots_of(brief, folder)).encode())
    say(f"Wrote {path.resolve()}")
