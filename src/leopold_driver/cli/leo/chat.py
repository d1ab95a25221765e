"""`leo chat`, and `leo chat start | stop | status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from leopold_driver.cli.leo.options import ConfigOption, Where, WorkspaceOption, located, remember
from leopold_driver.cli.terminal import new_app, say
from leopold_driver.leo.config import Config, ConfigError, load_config
from leopold_driver.leo.permissions.restriction import refuse_if_restricted

if TYPE_CHECKING:
    from leopold_driver.leo.service.status import ChatStatus

DaemonFlag = Annotated[bool, typer.Option("--daemon", help="As a systemd user unit or a launchd agent.")]


def register(app: typer.Typer) -> None:
    group = new_app("Talk to the agent in Telegram. With no command, it runs in the foreground.")
    group.callback(help=group.info.help, invoke_without_command=True)(chat)
    for command in (start, stop, status):
        group.command()(command)
    app.add_typer(group, name="chat", no_args_is_help=False)


def chat(
    context: typer.Context,
    config: ConfigOption = None,
    workspace: WorkspaceOption = None,
    supervised: Annotated[bool, typer.Option("--supervised", help="Start it again if it ends.")] = False,
    as_daemon: Annotated[bool, typer.Option("--as-daemon", hidden=True)] = False,
    child: Annotated[bool, typer.Option("--child", hidden=True)] = False,
) -> None:
    remember(context, config, workspace)
    if context.invoked_subcommand:
        return

    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.leo.delivery import require_bot
    from leopold_driver.leo.service.foreground import run_chat
    from leopold_driver.leo.service.supervisor import supervise

    where: Where = context.obj
    loaded = where.load_to_change()
    require_bot(loaded)
    if supervised:
        run_until_signal(lambda: supervise(loaded, daemon=as_daemon))
    else:
        run_until_signal(lambda: run_chat(lambda: load_config(loaded.path, where.workspace), child=child))


@located
def start(where: Where, daemon: DaemonFlag = False) -> None:
    """Run the chat in the background, and start it again whenever it ends."""
    from leopold_driver.leo.service import control, units

    config = where.load_to_change()
    if daemon:
        unit = units.unit_for(config)
        saved, started = control.install(config, unit)
        say(f"Installed {unit.path}. {unit.advice}")
        if saved:
            say(f"Saved {', '.join(saved)} in {config.env_file}. Install again when they change.")
    else:
        started = control.start(config)
    _show(config, started)


@located
def stop(where: Where, daemon: DaemonFlag = False) -> None:
    """Stop the chat. With --daemon, remove its service too."""
    from leopold_driver.leo.service import control, units

    refuse_if_restricted()
    config = _locate(where, daemon)
    if daemon:
        unit = units.unit_for(config)
        say(
            f"Stopped and removed {unit.name}."
            if control.uninstall(unit)
            else f"{unit.name} is not installed."
        )
    else:
        say(f"{config.name}'s chat {'has stopped' if control.stop(config) else 'is not running'}.")


@located
def status(where: Where, daemon: DaemonFlag = False) -> None:
    """Show whether the chat runs, and when it last heard from Telegram."""
    from leopold_driver.leo.service import units
    from leopold_driver.leo.service.status import ChatStatus

    config = _locate(where, daemon)
    if daemon:
        unit = units.unit_for(config)
        say(f"{unit.name}: {unit.state() if unit.path.exists() else 'not installed'}")
    _show(config, ChatStatus.read(config))


def _locate(where: Where, daemon: bool) -> Config:
    """A chat outlives a bad edit of leo.yaml, and what still loads of that is enough to find it."""
    from leopold_driver.leo.config.salvage import salvage
    from leopold_driver.leo.service import instance, units

    try:
        return where.load()
    except ConfigError as error:
        config = salvage(where.config, where.workspace, bot=False)
        # The broken part may be what names the state folder or the service, so a miss proves nothing.
        if not (config and (units.is_installed_for(config) if daemon else instance.outermost(config))):
            raise
        say(str(error), "yellow", stderr=True)
        return config


def _show(config: Config, found: "ChatStatus") -> None:
    say("\n".join(found.describe(config)), "green" if found.well else "yellow")
    say(f"Log: {config.state / 'chat.log'}", "dim")
    raise typer.Exit(0 if found.well else 1)
