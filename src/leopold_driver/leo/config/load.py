"""Finding leo.yaml, and turning it into a `Config`."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from leopold_driver.leo.config import keys
from leopold_driver.leo.config.bot import read_topics, variables_in, with_telegram
from leopold_driver.leo.config.document import Node, parse, read_source
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.errors import BOT_TOKEN, ConfigError, placed, quoted, suggestion
from leopold_driver.leo.config.models import mistyped_models
from leopold_driver.leo.config.tasks import TaskReader, cascade
from leopold_driver.leo.config.times import host_zone
from leopold_driver.leo.config.values import Config, Settings

FILE_NAME = "leo.yaml"


def load_config(path: str | Path | None = None, workspace: str | Path | None = None) -> Config:
    found = find_config(path, workspace)
    root = parse(read_source(found), found)
    config = interpret(root, found, absolute(workspace) if workspace else None)
    private = [found, config.env_file] if holds_token(root) else [config.env_file]
    exposed = [
        f"{file} holds secrets and other users may read it; run: chmod 600 {shlex.quote(str(file))}"
        for file in private
        if file.is_file() and file.stat().st_mode & 0o077
    ]
    mistyped = mistyped_models(root, config)
    return replace(
        config,
        notices=(*config.notices, *exposed, *mistyped),
        mistyped=(*config.mistyped, *mistyped),
        contact=root.only(("agent", "telegram")),
    )


def find_config(path: str | Path | None = None, workspace: str | Path | None = None) -> Path:
    if given := path or workspace:
        place = absolute(given)
        file = place / FILE_NAME if not path or os.path.isdir(place) else place
        if not os.path.isfile(file):
            raise ConfigError("no such file; run `leo setup` to make one, or name yours with -c", file)
        return file
    here = Path.cwd()
    for folder in (here, *here.parents, Path.home() / ".leo", Path.home() / "leo"):
        if os.path.isfile(folder / FILE_NAME):
            return folder / FILE_NAME
    raise ConfigError(
        f"no {FILE_NAME} in {here}, above it, in ~/.leo or in ~/leo; "
        "go to your assistant's folder or name it with -c, or run `leo setup` to make one"
    )


def absolute(path: str | Path) -> Path:
    """Links are left alone, so that a leo.yaml linked from elsewhere has its home where the link is."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def holds_token(root: Node) -> bool:
    token = root.get("telegram").get("bot_token")
    return not token.empty and (not variables_in(token) or bool(BOT_TOKEN.search(token.text or "")))


def interpret(root: Node, path: Path, workspace: Path | None = None) -> Config:
    _check_version(root.get("version"), path)
    notices = [*_unused_sections(root, path), *_unused_keys(root, path)]
    agent = keys.read_section(root.get("agent"), keys.AGENT, "agent", path)
    defaults = keys.read_section(root.get("defaults"), keys.DEFAULTS, "defaults", path)
    name = agent.get("name", "leo")
    home = path.parent
    workspace = workspace or absolute(home / agent.get("workspace", "" if agent else "workspace"))
    zone = defaults.get("timezone") or host_zone()
    if zone is None:
        notices.append(
            placed("this machine's zone has no name, so Leo uses UTC; set defaults.timezone", path)
        )
    config = Config(
        path=path,
        name=name,
        workspace=workspace,
        agent_file=home / agent.get("agent_file", Path.home() / ".claude" / "agents" / f"{name}.md"),
        state=(workspace if agent else home) / "state",
        timezone=zone or "UTC",
        defaults=cascade(Settings(), defaults),
        stale_resume_hours=float(defaults.get("stale_resume_hours", Config.stale_resume_hours)),
        voice=keys.read_voice(root.get("voice"), path),
        notices=tuple(notices),
        **keys.read_account(root, path),
    )
    section = root.get("telegram")
    saved = read_env(config) if variables_in(section) else {}
    config = with_telegram(config, section, saved | {key: text for key, text in os.environ.items() if text})
    return TaskReader(config, defaults, read_topics(section, path)).read(root)


def _check_version(node: Node, path: Path) -> None:
    if node.empty or node.text == str(keys.VERSION):
        return
    if (node.text or "").isdecimal() and node.text != "0":
        cause = (
            f"this file is for a newer Leo (this one reads version {keys.VERSION}); upgrade leopold-driver"
        )
    else:
        cause = f"version must be {keys.VERSION}, or be left out"
    raise ConfigError(cause, path, node.line)


def _unused_sections(root: Node, path: Path) -> list[str]:
    """One notice for all that Leo does not run. What looks like a slip is an error instead."""
    unused = []
    for name, (key, value) in keys.entries(root, "the file", path).items():
        if keys.is_foreign(name, value):
            unused.append(quoted(name))
        if name in keys.TOP or name.startswith("x-"):
            continue
        is_stray = value.pairs is None or any(not value.get(own).empty for own in ("schedule", "at"))
        if name not in keys.NOT_RUN and (is_stray or name == "topics" or suggestion(name, keys.SECTIONS)):
            raise keys.unknown_key(key, keys.TOP, "the file", path)
        if not value.empty:
            unused.append(quoted(name))
    return [placed(f"Leo does not run these sections: {', '.join(unused)}", path)] if unused else []


def _unused_keys(root: Node, path: Path) -> list[str]:
    """No error, since a file may have had such a section of its own before Leo read one."""
    sections = (("budget", keys.BUDGET, "It caps nothing."), ("voice", keys.VOICE, "It is ignored."))
    return [
        f"{keys.unknown_key(key, known, name, path)} ({effect})"
        for name, known, effect in sections
        for key, _ in root.get(name).entries()
        if key.text not in known
    ]
