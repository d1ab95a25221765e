"""OpenClaw's jobs as tasks."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from cronsim import CronSim

from leopold_driver.leo import reminders
from leopold_driver.leo.config import Settings
from leopold_driver.leo.config.errors import BOT_TOKEN
from leopold_driver.leo.migrate.abilities import model_of, withheld
from leopold_driver.leo.migrate.bot import address_of
from leopold_driver.leo.migrate.loose import Json, at, is_off, number, section, word, words
from leopold_driver.leo.migrate.payloads import Kind, content_of
from leopold_driver.leo.migrate.schedules import Timing, runs_a_week, timing_of
from leopold_driver.leo.migrate.source import Source
from leopold_driver.leo.migrate.steps import IMPORTED_BEFORE, NewTask, Step, Unfit, imported, skipped
from leopold_driver.leo.migrate.target import Target
from leopold_driver.leo.tasks.silence import is_empty_checklist
from leopold_driver.text import one_line

_USES_A_SHELL = re.compile(r"\b(?:python3?|bash|node|curl|npx|git|gh) +\S|\.(?:py|sh)\b", re.ASCII)
_IN_USE = "this Leo is in use, and could start it at once"


@dataclass(frozen=True)
class Scene:
    """What every task is planned against."""

    source: Source
    target: Target
    # Those that leo.yaml will have.
    zone: str
    defaults: Settings
    now: float


@dataclass(frozen=True)
class Draft:
    timing: Timing
    prompt: str
    enabled: bool
    fields: Json = field(default_factory=dict)
    differences: Sequence[str] = ()
    # Why it arrives disabled.
    holds: Sequence[str] = ()
    model: Any = None
    tools: list[str] | None = None
    # The key of leo.yaml that `prompt` is for. The last two need no model.
    kind: Kind = "prompt_file"


def job_steps(jobs: Sequence[Json], scene: Scene) -> Iterator[Step]:
    source = scene.source
    names, seen = {"heartbeat", "chat", "tick"}, Counter[str]()
    for job in jobs:
        title = BOT_TOKEN.sub("", word(job, "name") or word(job, "id")) or "without a name"
        subject, declared = f"job {one_line(title, 60)}", word(job, "declarationKey")
        if (agent := source.agent_of(job)) != source.agent:
            yield skipped(subject, f"it belongs to another agent: use --agent {agent}")
        elif declared.startswith("skill-collection-review:"):
            yield skipped(subject, "it is OpenClaw's own housekeeping")
        elif not is_monitor(job):
            # Real files repeat a placeholder for the id.
            identity = f"job:{word(job, 'id') or title}:{word(job, 'createdAtMs')}"
            seen[identity] += 1
            mark = f"{identity}:{seen[identity]}"
            names.add(name := _free(_stem(title), names))
            try:
                check_new(mark, name, scene.target)
                yield _job_step(subject, mark, name, _draft(job, scene), scene)
            except Unfit as why:
                yield skipped(subject, str(why))


def is_monitor(job: Json) -> bool:
    return word(job, "declarationKey").startswith("heartbeat:") or word(job, "payload", "kind") == "heartbeat"


def slug(title: str) -> str:
    letters = unicodedata.normalize("NFC", title.casefold())
    kept = "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in letters)
    return "-".join(kept.replace("\ufe0f", "").split())[:48].strip("-")


def _stem(title: str) -> str:
    """Never a reminder's name, not even with a number added: the chat may remove those."""
    stem = slug(title) or "job"
    return f"job-{stem}" if f"{stem}-".startswith(reminders.PREFIX) else stem


def check_new(mark: str, name: str, target: Target) -> None:
    if mark in target.done:
        raise Unfit(IMPORTED_BEFORE)
    if name in map(str.casefold, (*target.config.tasks, *target.config.broken)):
        raise Unfit(f"leo.yaml has a task {name} already")


def _job_step(subject: str, mark: str, name: str, draft: Draft, scene: Scene) -> Step:
    if draft.kind == "prompt_file":
        file = scene.target.config.workspace / "tasks" / f"{name}.md"
        return task_step(subject, mark, name, file, draft, scene)
    return _modelless_step(subject, mark, name, draft, scene)


def _modelless_step(subject: str, mark: str, name: str, draft: Draft, scene: Scene) -> Step:
    timing = draft.timing
    holds = [*draft.holds, *filter(None, [timing.hold])]
    if draft.enabled and scene.target.may_be_running:
        holds.append(_IN_USE)
    differences = [*timing.differences, *draft.differences, *(f"disabled, since {why}" for why in holds)]
    fields = {
        **_timing_fields(timing, scene),
        draft.kind: draft.prompt.replace("\0", "").encode(errors="replace").decode(),
        **draft.fields,
        "enabled": draft.enabled and not holds,
    }
    when = _in_words(timing)
    task = NewTask(name, fields, f"{when}, with no model", runs_a_week=0)
    return imported(subject, _result(name, draft, holds), differences, marks=(mark,), task=task)


def task_step(subject: str, mark: str, name: str, file: Path, draft: Draft, scene: Scene) -> Step:
    target, timing, defaults = scene.target, draft.timing, scene.defaults
    prompt = f"{draft.prompt.strip()}\n".encode(errors="replace")
    place = file.relative_to(target.config.workspace).as_posix()
    if target.content(file) not in (None, prompt):
        raise Unfit(f"{place} is there already, with another text")
    model, other_model = model_of(draft.model, scene.source.settings)
    differences = [*timing.differences, *draft.differences, *other_model]
    holds = [*draft.holds, *filter(None, [timing.hold])]
    if draft.enabled and (defaults.allowed_tools or defaults.permission_mode == "bypassPermissions"):
        holds.append("it would inherit the wider permissions in your defaults")
    elif draft.enabled and target.may_be_running:
        holds.append(_IN_USE)
    if not holds and _USES_A_SHELL.search(draft.prompt):
        differences.append("it seems to run commands, which need allowed_tools")
    if re.search(rf"\.openclaw/|\.clawdbot/|{re.escape(str(scene.source.workspace))}/", draft.prompt):
        differences.append("its prompt names OpenClaw's folder")
    differences += [f"disabled, since {why}" for why in holds]
    denied = tuple(dict.fromkeys((*defaults.disallowed_tools, *withheld(scene.source, draft.tools))))
    fields = {
        **_timing_fields(timing, scene),
        "prompt_file": place,
        "model": model,
        **draft.fields,
        "disallowed_tools": denied if denied != defaults.disallowed_tools else None,
        "enabled": draft.enabled and not holds,
    }
    when = _in_words(timing)
    if is_idle := is_empty_checklist(draft.prompt):
        cost = f"no model is called while {place} is empty"
    else:
        cost = f"on {model or defaults.model}"
    task = NewTask(name, fields, f"{when}, {cost}", 0 if is_idle else runs_a_week(timing, scene.now))
    return imported(
        subject, _result(name, draft, holds), differences, marks=(mark,), files={file: prompt}, task=task
    )


def _result(name: str, draft: Draft, holds: Sequence[str]) -> str:
    result = f"task {name}, {_in_words(draft.timing)}"
    if draft.enabled or holds:
        return result
    return f"{result}, disabled as it was"


def _timing_fields(timing: Timing, scene: Scene) -> dict[str, Any]:
    return {
        "schedule": timing.schedule,
        "at": timing.at and timing.at.isoformat(" "),
        "timezone": timing.zone if timing.zone != scene.zone else None,
    }


def _in_words(timing: Timing) -> str:
    if timing.schedule is None:
        return f"once on {timing.at:%Y-%m-%d at %H:%M} ({timing.zone})"
    text = CronSim(timing.schedule, datetime.min).explain()
    return f"{text[0].lower()}{text[1:]} ({timing.zone})"


def _free(stem: str, taken: set[str]) -> str:
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def _draft(job: Json, scene: Scene) -> Draft:
    timing = job.get("timing")
    if not isinstance(timing, Timing):
        timing = timing_of(job, host_zone=scene.target.host_zone, zone=scene.zone, now=scene.now)
    payload = section(job, "payload")
    kind, prompt, holds = content_of(payload, is_once=timing.schedule is None)
    fields, differences = _delivery(job, scene.source)
    if job.get("trigger"):
        holds.append("a script decided whether it ran, and Leo would run it every time")
    if job.get("deleteAfterRun") is True and timing.schedule:
        holds.append("OpenClaw was to delete it after one run")
    if job.get("pacing"):
        differences.append("it keeps to its schedule, with no pacing")
    if word(job, "declarationKey").startswith("heartbeat-task:"):
        fields["silent"] = True
    elif kind == "message":
        differences.append(
            "its text is sent as it is; if the agent should act on it, rename `message` to `prompt`"
        )
    elif kind == "command":
        differences.append("what it prints is sent, with no model")
    elif word(job, "sessionTarget") not in ("", "isolated") or word(payload, "kind") == "systemEvent":
        differences.append("it runs in a fresh conversation, not in your chat's")
    if seconds := number(payload, "timeoutSeconds"):
        fields["timeout"] = f"{min(math.ceil(seconds), 10**8)}s"
    if job.get("failureAlert") and not is_off(job["failureAlert"]):
        fields["notify_on_fail"] = True
    tools = words(payload, "toolsAllow") if isinstance(payload.get("toolsAllow"), list) else None
    draft = Draft(timing, prompt, not is_off(job), fields, differences, holds)
    return replace(draft, model=payload.get("model"), tools=tools, kind=kind)


def _delivery(job: Json, source: Source) -> tuple[dict[str, Any], list[str]]:
    # Older jobs kept these in the payload.
    payload = section(job, "payload")
    older = {"channel": payload.get("channel") or payload.get("provider"), "to": payload.get("to")}
    delivery = section(job, "delivery") or older
    mode = word(delivery, "mode").lower() or ("none" if at(payload, "deliver") is False else "announce")
    if mode == "webhook":
        return {"silent": True}, ["Leo has no webhooks, so any news goes to your own Telegram chat"]
    if mode not in ("announce", "deliver"):
        return {"silent": True}, ["it sent nothing, and now writes to you if it has news"]
    return address_of(delivery, source)
