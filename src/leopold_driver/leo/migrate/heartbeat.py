"""The heartbeat: its settings are in the config, and its checklist in the database or in HEARTBEAT.md."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from leopold_driver.leo.config import ConfigError
from leopold_driver.leo.config.times import parse_duration
from leopold_driver.leo.migrate.bot import address_of
from leopold_driver.leo.migrate.jobs import Draft, Scene, check_new, is_monitor, task_step
from leopold_driver.leo.migrate.loose import Json, is_off, items, number, section, word
from leopold_driver.leo.migrate.pages import ASIDE, page
from leopold_driver.leo.migrate.schedules import Timing, every, zone_named
from leopold_driver.leo.migrate.source import Source
from leopold_driver.leo.migrate.steps import Step, Unfit, skipped
from leopold_driver.leo.setup.workspace import checklist
from leopold_driver.leo.tasks.silence import is_empty_checklist

_TASKS_BLOCK = re.compile(r"^tasks:[ \t]*\n(?:(?:[ \t].*|- +(?:name|interval|prompt):.*|)(?:\n|\Z))+", re.M)


def heartbeat_steps(scene: Scene) -> Iterator[Step]:
    source, target = scene.source, scene.target
    given, text = _settings(source), _split(source)[0]
    if word(_monitor(source), "scratch") and page(source, "HEARTBEAT.md"):
        yield skipped("HEARTBEAT.md", "the checklist in OpenClaw's database has taken its place")
    text = "\n\n".join(filter(None, (word(given, "prompt"), text.strip())))
    text = checklist() if is_empty_checklist(text) else text
    file = target.config.workspace / "HEARTBEAT.md"
    differences = []
    if target.content(file) not in (None, f"{text.strip()}\n".encode(errors="replace")):
        file = target.config.workspace / ASIDE / file.name
        differences.append(f"HEARTBEAT.md is taken, so its checklist is in {ASIDE}/")
    try:
        check_new("heartbeat", "heartbeat", target)
        timing = _timing(_interval(source) or 1800, scene)
        fields, elsewhere = address_of(_delivery(given), source)
        holds = ["it sent nothing in OpenClaw (target: none)"] if word(given, "target") == "none" else []
        fields["silent"] = True
        draft = Draft(
            timing, text, _is_on(source), fields, differences + elsewhere, holds, given.get("model")
        )
        yield task_step("heartbeat", "heartbeat", "heartbeat", file, draft, scene)
    except Unfit as why:
        yield skipped("heartbeat", str(why))


def with_heartbeat_tasks(scene: Scene) -> list[Json]:
    """All jobs, and a checklist's `tasks:` as jobs. The heartbeat's own ran only when and where it did."""
    source, given = scene.source, _settings(scene.source)
    jobs = list(source.store.jobs)
    converted = {word(job, "name") for job in jobs if _is_task(job, source)}
    for task in _split(source)[1]:
        if (name := word(task, "name")) not in converted:
            seconds = 0.0
            with suppress(Unfit):
                seconds = _seconds(word(task, "interval"))
            job = {"name": name, "agentId": source.agent, "declarationKey": "heartbeat-task:"}
            jobs.append(
                job | {"schedule": {"everyMs": seconds * 1000}, "payload": {"text": word(task, "prompt")}}
            )

    def bound(job: Json) -> Json:
        if not _is_task(job, source) or not (milliseconds := number(job, "schedule", "everyMs")):
            return job
        try:
            timing = _timing(milliseconds / 1000, scene)
            enabled = _is_on(source) and word(given, "target") != "none" and not is_off(job)
        except Unfit:
            return {**job, "enabled": False}
        return {**job, "timing": timing, "enabled": enabled, "delivery": _delivery(given)}

    return [bound(job) for job in jobs]


def _is_task(job: Json, source: Source) -> bool:
    return word(job, "declarationKey").startswith("heartbeat-task:") and source.agent_of(job) == source.agent


def _settings(source: Source) -> Json:
    return {
        **section(source.settings, "agents", "defaults", "heartbeat"),
        **section(source.entry, "heartbeat"),
    }


def _monitor(source: Source) -> Json:
    own = (job for job in source.store.jobs if is_monitor(job) and source.agent_of(job) == source.agent)
    return next(own, {})


def _delivery(given: Json) -> Json:
    channel = word(given, "target")
    return {"channel": "" if channel == "none" else channel, "to": given.get("to")}


def _is_on(source: Source) -> bool:
    if not _interval(source):
        return False
    if monitor := _monitor(source):
        return not is_off(monitor)
    # Once any agent has a heartbeat of its own, only such agents have one.
    chosen = [name for name, entry in source.roster.items() if entry.get("heartbeat")]
    return source.agent in (chosen or [source.default_agent])


def _interval(source: Source) -> float:
    if text := word(_settings(source), "every"):
        return _seconds(text)
    if milliseconds := number(_monitor(source), "schedule", "everyMs"):
        return milliseconds / 1000
    logins = section(source.settings, "auth", "profiles").values()
    oauth = any(
        word(one, "provider") == "anthropic" and word(one, "mode") in ("oauth", "token") for one in logins
    )
    return 3600 if oauth else 1800


def _seconds(text: str) -> float:
    try:
        return parse_duration(f"{text}m" if text.isdecimal() else text)
    except ConfigError as error:
        raise Unfit(str(error)) from None


def _timing(seconds: float, scene: Scene) -> Timing:
    hours = section(_settings(scene.source), "activeHours")
    if not hours:
        return every(seconds, scene.zone)
    usual = word(scene.source.inherited("userTimezone")) or scene.target.host_zone
    named = word(hours, "timezone") or "user"
    zone = zone_named({"user": usual, "local": scene.target.host_zone}.get(named, named))
    start, end = _minute(word(hours, "start") or "00:00"), _minute(word(hours, "end") or "24:00")
    if start == end:
        raise Unfit("its active hours are empty, so it never ran")
    return every(seconds, zone, window=(start % 1440, end))


def _minute(text: str) -> int:
    if not re.fullmatch("([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00", text):
        raise Unfit("its activeHours are not times such as 08:00")
    hour, minute = map(int, text.split(":"))
    return hour * 60 + minute


def _split(source: Source) -> tuple[str, list[Any]]:
    """The checklist, and the tasks that were in it. A block that cannot be read stays as text."""
    text = word(_monitor(source), "scratch") or page(source, "HEARTBEAT.md")
    if block := _TASKS_BLOCK.search(text):
        with suppress(yaml.YAMLError):
            if tasks := items(yaml.load(block[0], yaml.BaseLoader), "tasks"):
                return text[: block.start()] + text[block.end() :], tasks
    return text, []
