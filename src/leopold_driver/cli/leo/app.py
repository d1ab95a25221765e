"""Every command of `leo`."""

import typer

from leopold_driver.cli.leo import backup, chat, cron, memory, migrate, run, search, setup, talk, task, usage
from leopold_driver.cli.leo.options import ConfigOption, WorkspaceOption, remember
from leopold_driver.cli.terminal import VersionFlag, new_app, version


def build_app() -> typer.Typer:
    app = new_app("Leo, a personal assistant on a schedule, in Telegram and in a terminal.")
    app.callback()(_options)
    for group in (setup, talk, run, task, usage, search, memory, cron, chat, migrate, backup):
        group.register(app)
    app.command()(version)
    return app


def _options(
    context: typer.Context,
    config: ConfigOption = None,
    workspace: WorkspaceOption = None,
    _version: VersionFlag = False,
) -> None:
    remember(context, config, workspace)
