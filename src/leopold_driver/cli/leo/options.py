"""`-c` and `-w`, which work before or after any subcommand."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from leopold_driver.cli.terminal import say
from leopold_driver.leo.config import Config, find_config, load_config
from leopold_driver.leo.config.salvage import keep_last_good
from leopold_driver.leo.permissions.restriction import refuse_if_restricted

ConfigOption = Annotated[Path | None, typer.Option("-c", "--config", help="The leo.yaml to use.")]
WorkspaceOption = Annotated[Path | None, typer.Option("-w", "--workspace", help="The agent's workspace.")]


@dataclass(frozen=True)
class Where:
    config: Path | None = None
    workspace: Path | None = None

    def load(self) -> Config:
        """The config, with its notices shown."""
        config = load_config(self.config, self.workspace)
        for notice in config.notices:
            say(notice, "yellow", stderr=True)
        return config

    def load_to_change(self) -> Config:
        """For a command that changes Leo or starts its tasks."""
        refuse_if_restricted()
        config = self.load()
        keep_last_good(config)
        return config

    def file_to_change(self) -> Path:
        refuse_if_restricted()
        return find_config(self.config, self.workspace)


def remember(context: typer.Context, config: ConfigOption = None, workspace: WorkspaceOption = None) -> None:
    """A group's callback: it hands the options on to the commands below it."""
    outer: Where = context.obj or Where()
    context.obj = Where(config or outer.config, workspace or outer.workspace)


def located(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command `-c` and `-w`, and pass them to it as its first argument, a `Where`."""

    @wraps(command)
    def run(context: typer.Context, config: Path | None, workspace: Path | None, **given: Any) -> None:
        remember(context, config, workspace)
        command(context.obj, **given)

    _, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *inspect.signature(remember).parameters.values()]
    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return run
