"""One agent of an OpenClaw install, read into values. Nothing here writes."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leopold_driver.errors import UsageError
from leopold_driver.leo.migrate.loose import Json, at, items, section, word
from leopold_driver.leo.migrate.settings import (
    decoded,
    locate,
    path_from,
    read_bytes,
    read_settings,
    secret,
)
from leopold_driver.leo.migrate.steps import Step, Unfit, skipped
from leopold_driver.leo.migrate.store import Store, read_store


@dataclass(frozen=True, repr=False)
class Bot:
    account: str
    # The account's settings over the channel's.
    settings: Json
    token: str | Unfit


@dataclass(frozen=True)
class Source:
    state: Path
    workspace: Path
    agent: str
    default_agent: str
    roster: Mapping[str, Json] = field(repr=False)
    settings: Json = field(repr=False)
    store: Store = field(repr=False)
    # The Markdown files at the workspace's top, and the files below its memory/.
    pages: Mapping[str, str] = field(repr=False)
    notes: Mapping[str, bytes] = field(repr=False)
    # The names of all else at its top.
    rest: tuple[str, ...]
    bot: Bot = field(repr=False)
    servers: Mapping[str, Json | Unfit] = field(repr=False)
    left_out: tuple[Step, ...]

    @property
    def entry(self) -> Json:
        return self.roster.get(self.agent, {})

    def inherited(self, key: str) -> Any:
        return self.entry.get(key) or at(self.settings, "agents", "defaults", key)

    def agent_of(self, job: Json) -> str:
        return word(job, "agentId").lower() or self.default_agent


def read_source(given: Path | None, wanted: str | None) -> Source:
    state, path = locate(given)
    settings, variables = read_settings(state, path)
    store = read_store(state, path_from(word(settings, "cron", "store") or "cron/jobs.json", state))
    listed = {word(entry, "id"): entry for entry in items(settings, "agents", "list")}
    entries = section(settings, "agents", "entries") or listed
    roster = {name.lower(): section(entry) for name, entry in entries.items() if name}
    agent, default = _choose(roster, store, wanted)
    places = _workspaces(settings, roster, agent, default, state)
    workspace = next((place for place in places if place.is_dir()), places[0])
    if not (path or store.jobs or store.left_out or workspace.is_dir()):
        raise UsageError(
            f"{state} has no openclaw.json, jobs or workspace. Name OpenClaw's folder, "
            "such as ~/.openclaw, with --from."
        )
    left_out = list(store.left_out)
    pages, notes, rest = _read_workspace(workspace, left_out)

    def resolved(value: Any) -> str:
        return secret(value, settings, variables, state)

    def server(given: Json) -> Json | Unfit:
        try:
            keyed = {key: section(given, key).items() for key in ("env", "headers")}
            return {**given, **{key: {n: resolved(v) for n, v in pairs} for key, pairs in keyed.items()}}
        except Unfit as why:
            return why

    account, channel = _account(settings, agent)
    token: str | Unfit
    try:
        if name := word(channel, "tokenFile"):
            token = _token_file(path_from(name, state))
        elif channel.get("botToken"):
            token = resolved(channel["botToken"])
        else:
            token = variables.get("TELEGRAM_BOT_TOKEN", "") if account == "default" else ""
    except Unfit as why:
        token = why
    return Source(
        state=state,
        workspace=workspace,
        agent=agent,
        default_agent=default,
        roster=roster,
        settings=settings,
        store=store,
        pages=pages,
        notes=notes,
        rest=rest,
        bot=Bot(account, channel, token),
        servers={name: server(section(one)) for name, one in section(settings, "mcp", "servers").items()},
        left_out=tuple(left_out),
    )


def _choose(roster: Mapping[str, Json], store: Store, wanted: str | None) -> tuple[str, str]:
    """The agent to import, and the one that a job without an agent belongs to."""
    marked = [name for name, entry in roster.items() if entry.get("default") is True]
    default = next(iter(marked), "main" if "main" in roster or not roster else next(iter(roster)))
    with_jobs = (word(job, "agentId").lower() for job in store.jobs)
    known = [name for name in dict.fromkeys((default, *roster, *with_jobs)) if name]
    if wanted and wanted.lower() not in known:
        raise UsageError(f'OpenClaw has no agent "{wanted}". Give --agent one of: {", ".join(known)}.')
    if not wanted and len(roster) > 1 and not marked and "main" not in roster:
        raise UsageError(f"OpenClaw has several agents. Give --agent one of: {', '.join(known)}.")
    return (wanted or default).lower(), default


def _workspaces(settings: Json, roster: Json, agent: str, default: str, state: Path) -> list[Path]:
    """Where it may be. The usual places come last, for a folder copied from another machine."""
    shared = word(settings, "agents", "defaults", "workspace") or os.environ.get("OPENCLAW_WORKSPACE_DIR")
    several = len(roster) > 1 or agent != default
    places = (
        word(roster, agent, "workspace"),
        several and shared and f"{shared}/{agent}",
        several and f"workspace-{agent}",
        agent == default and shared,
        agent == default and "workspace",
    )
    return [path_from(place, state) for place in places if place]


def _read_workspace(
    folder: Path, left_out: list[Step]
) -> tuple[dict[str, str], dict[str, bytes], tuple[str, ...]]:
    pages, notes, rest = {}, {}, []
    if not folder.is_dir():
        why = f"{folder} is not there, so its persona, profile, memory and notes are missing"
        left_out.append(skipped("workspace", why))
        return {}, {}, ()
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() == ".md":
            try:
                pages[path.name] = decoded(read_bytes(path))
            except Unfit as why:
                left_out.append(skipped(path.name, str(why)))
        elif path.name != "memory" and not path.name.startswith("."):
            rest.append(path.name + "/" * path.is_dir())
    for path in _below(folder / "memory"):
        name = path.relative_to(folder / "memory").as_posix()
        try:
            notes[name] = read_bytes(path)
        except Unfit as why:
            left_out.append(skipped(f"memory/{name}", str(why)))
    return pages, notes, tuple(rest)


def _below(folder: Path) -> Iterator[Path]:
    """A link to a folder is given as it is, since it may lead in a circle."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if not path.name.startswith("."):
            yield from _below(path) if path.is_dir() and not path.is_symlink() else [path]


def _account(settings: Json, agent: str) -> tuple[str, Json]:
    channel = section(settings, "channels", "telegram")
    accounts = section(channel, "accounts")
    bound = [
        word(binding, "match", "accountId")
        for binding in items(settings, "bindings")
        if word(binding, "agentId").lower() == agent and word(binding, "match", "channel") == "telegram"
    ]
    has_own = not accounts or channel.keys() & {"botToken", "tokenFile"}
    named = [name for name in (*bound, word(channel, "defaultAccount"), "default") if name in accounts]
    account = next(iter(named), "default" if has_own else next(iter(accounts), ""))
    own = section(accounts, account)
    if account != "default" or own.keys() & {"botToken", "tokenFile"}:
        channel = {key: value for key, value in channel.items() if key not in ("botToken", "tokenFile")}
    return account, {**channel, **own}


def _token_file(path: Path) -> str:
    try:
        return decoded(read_bytes(path)).strip()
    except Unfit as why:
        raise Unfit(f"its tokenFile is of no use, since {why}") from None
