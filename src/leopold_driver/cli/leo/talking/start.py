"""What `leo ask` and `leo talk` do first: see who is calling, and read leo.yaml."""

import logging
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import typer

from leopold_driver.cli.leo.options import Where
from leopold_driver.cli.leo.talking.tty import open_tty
from leopold_driver.cli.signals import run_until_signal
from leopold_driver.cli.terminal import say
from leopold_driver.errors import UsageError
from leopold_driver.leo.agent import STARTED_BY_LEO
from leopold_driver.leo.assistant.host import log
from leopold_driver.leo.config import Config, ConfigError, find_config, load_config
from leopold_driver.leo.config.bot import variables_in
from leopold_driver.leo.config.document import parse, read_source
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.load import absolute, interpret
from leopold_driver.leo.permissions.restriction import MARKER

Load = Callable[[], Config]

_OWNERS_ALONE = (
    "`leo ask` and `leo talk` speak as the owner, with their private memory, so an agent or a task cannot "
    "use them. Tell the owner what you would ask."
)
_NOT_SET_UP = "A bot is not needed: `leo setup --yes --no-telegram` is enough to try it."
_TOKEN = re.compile(r"\d+:[\w-]{8,}")


class _Faults(logging.Handler):
    """What the chat would put in its log."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow", stderr=True)


def run(where: Where, job: Callable[[Load], Awaitable[bool]]) -> None:
    """`job` says whether all went well."""
    _refuse_agents()
    try:
        path = find_config(where.config, where.workspace)
    except ConfigError as error:
        raise UsageError(f"{error}. {_NOT_SET_UP}") from None
    load = partial(load_despite_telegram, path, where.workspace)
    for notice in load().notices:
        say(notice, "yellow", stderr=True)
    faults = _Faults(logging.ERROR)
    log.addHandler(faults)
    try:
        went_well = run_until_signal(partial(job, load))
    finally:
        log.removeHandler(faults)
    if went_well is None:
        say("Stopped.", "yellow", stderr=True)
    raise typer.Exit({True: 0, False: 1, None: 130}[went_well])


def _refuse_agents() -> None:
    for marker in (MARKER, STARTED_BY_LEO):
        if os.environ.get(marker):
            raise UsageError(f"{_OWNERS_ALONE} ({marker} is set.)")
    with open_tty() as tty:
        # Any other Claude Code, such as a drive's. Some editors set it in a person's terminal too.
        if os.environ.get("CLAUDECODE") and tty is None:
            raise UsageError(f"{_OWNERS_ALONE} (CLAUDECODE is set, and there is no terminal.)")


def load_despite_telegram(path: Path, workspace: Path | None) -> Config:
    """A fault in the `telegram` section alone is no reason not to talk here."""
    try:
        return load_config(path, workspace)
    except ConfigError as error:
        root = parse(read_source(path), path)
        others = [key.text for key, _ in root.entries() if key.text and key.text != "telegram"]
        config = interpret(root.only(others), path, absolute(workspace) if workspace else None)
        notices = (*config.notices, f"{error}. Going on without Telegram.")
    # The token is still kept from the agent, wherever in the section it stands.
    variables = variables_in(root.get("telegram"))
    environment = read_env(config) | os.environ
    secret = [name for name in variables if _TOKEN.search(environment.get(name, ""))]
    tokens = _TOKEN.findall("\n".join([read_source(path), *(environment[name] for name in secret)]))
    return replace(
        config,
        notices=notices,
        idle_token=max(tokens, key=len, default=""),
        variables=variables,
        token_variables=tuple(secret),
    )
