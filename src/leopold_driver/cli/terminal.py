"""What every command shares: the consoles, and how an error is shown."""

import atexit
import gc
import io
import json
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from leopold_driver.errors import FULL_DISK, LeopoldError, UsageError, explain
from leopold_driver.files import naming
from leopold_driver.text import printable

BriefArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="[BRIEF]",
        help="A brief's folder, or one Markdown checklist. By default the nearest .leopold/ upward.",
        show_default=False,
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def with_optional_brief(words: list[str], *names: str) -> tuple[Path | None, list[str]]:
    """The brief, if it was given in front of the arguments of these names, and those."""
    if len(words) == len(names):
        return None, words
    if len(words) == len(names) + 1:
        return Path(words[0]), words[1:]
    advice = " Put quotation marks around TEXT." if "TEXT" in names else ""
    raise UsageError(f"Give {' and '.join(names)}, with BRIEF in front if it is not the nearest one.{advice}")


def item_number(word: str) -> int:
    if not (word.isascii() and word.isdigit()):
        raise UsageError(f"N is an item's number, as `leopold status` shows it, and not {word!r}.")
    return int(word)


def console(*, stderr: bool = False) -> Console:
    """Markup is off, since most of what is printed was written by users or models."""
    stream = sys.stderr if stderr else sys.stdout
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=not stream.isatty())


def say(text: str, style: str = "", *, stderr: bool = False) -> None:
    console(stderr=stderr).print(Text(printable(text), style), soft_wrap=True)


def agrees(question: str) -> bool:
    """Only a yes is a yes; the end of the input is a no."""
    print(f"{question} [y/N] ", end="", flush=True)
    reply = sys.stdin.readline()
    if not (sys.stdin.isatty() and reply):
        print()
    return reply.strip().lower() in ("y", "yes")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run_app(build: Callable[[], typer.Typer], name: str) -> None:
    """Errors reach the user as their message, never as a traceback."""
    # Importing the SDK makes a great many objects that all live on. Walking them, then and again at exit,
    # takes a third of the time that a short command does. The older generations are swept more often to make
    # up for it, or a long chat would gather garbage.
    gc.set_threshold(100_000, 1, 1)
    atexit.register(gc.freeze)
    # While one thread imports, another would wait the default 5 ms after each of its system calls.
    sys.setswitchinterval(0.0005)
    logging.getLogger().addHandler(logging.NullHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            build()(prog_name=name)
        finally:
            _flush_output()
    except (LeopoldError, OSError) as error:
        say(explain(error), "red", stderr=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _flush_output() -> None:
    """Left to Python's exit, output that does not fit on the disk would show as a bare error number."""
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    try:
        with naming(Path("standard output")):
            sys.stdout.flush()
    except OSError as error:
        if error.errno not in FULL_DISK:
            return
        # What could not be written is still in the buffer, and would fail again at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def version() -> None:
    """Print the version."""
    from importlib import metadata

    print(f"leopold-driver {metadata.version('leopold-driver')}")


def _show_version(asked: bool) -> None:
    if asked:
        version()
        raise typer.Exit


VersionFlag = Annotated[
    bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
]
