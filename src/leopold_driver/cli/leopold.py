"""The `leopold` command."""

import sys
from collections.abc import Iterable
from importlib import import_module

import typer

from leopold_driver.cli.terminal import VersionFlag, new_app, run_app

# Each command's module, in the order of the help.
_HOMES = {
    "demo": "demo",
    "go": "go",
    "brief": "brief",
    "rehearse": "rehearse",
    "drive": "drive",
    "status": "drive",
    "watch": "watch",
    "log": "log",
    "stop": "owner",
    "answer": "owner",
    "tell": "tell",
    "report": "report",
    "diff": "changes",
    "undo": "changes",
    "overrule": "owner",
    "revise": "owner",
    "accept": "owner",
    "commit": "commit",
    "pr": "pr",
    "clean": "clean",
    "doctor": "doctor",
    "version": "terminal",
    "skills": "skills",
}


def build_app(names: Iterable[str] = _HOMES) -> typer.Typer:
    app = new_app("Run Claude Code through a plan unattended, with git locked and every tick checked.")
    app.callback()(_options)
    for name in names:
        command = getattr(import_module(f"{__package__}.{_HOMES[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)
    return app


def _options(_version: VersionFlag = False) -> None:
    pass


def main() -> None:
    """A command that is named starts sooner without the others."""
    named = [word for word in sys.argv[1:2] if word in _HOMES]
    run_app(lambda: build_app(named or _HOMES), "leopold")
