"""Everything that an import would do. A dry run and a real one show this same plan."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from leopold_driver.leo.config.errors import BOT_TOKEN
from leopold_driver.leo.migrate.abilities import model_of, server_steps, withheld
from leopold_driver.leo.migrate.bot import bot_steps
from leopold_driver.leo.migrate.heartbeat import heartbeat_steps, with_heartbeat_tasks
from leopold_driver.leo.migrate.jobs import Scene, job_steps
from leopold_driver.leo.migrate.loose import at, is_off, word
from leopold_driver.leo.migrate.pages import page_steps
from leopold_driver.leo.migrate.schedules import zone_named
from leopold_driver.leo.migrate.source import Source
from leopold_driver.leo.migrate.steps import NewTask, Step, Unfit, imported, skipped
from leopold_driver.leo.migrate.target import Target
from leopold_driver.text import one_line


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    # Whether reports will have somewhere to go.
    has_telegram: bool

    @property
    def tasks(self) -> list[NewTask]:
        return [step.task for step in self.steps if step.task]

    @property
    def enabled(self) -> list[NewTask]:
        return [task for task in self.tasks if task.fields["enabled"]]


def make_plan(source: Source, target: Target, now: float) -> Plan:
    general = list(_defaults(source, target))
    chosen = {key: value for step in general for key, value in step.settings.items()}
    usual = target.config.defaults
    defaults = replace(
        usual,
        model=chosen.get("defaults.model", usual.model),
        disallowed_tools=chosen.get("defaults.disallowed_tools", usual.disallowed_tools),
    )
    scene = Scene(source, target, chosen.get("defaults.timezone", target.config.timezone), defaults, now)
    jobs = with_heartbeat_tasks(scene)
    if is_off(at(source.settings, "cron")):
        jobs = [{**job, "enabled": False} for job in jobs]
    others = [name for name in source.roster if name != source.agent]
    steps = (
        *page_steps(source, target),
        *general,
        *bot_steps(source, target),
        *server_steps(source, target),
        *heartbeat_steps(scene),
        *job_steps(jobs, scene),
        *source.left_out,
        *(
            skipped(f"agent {name}", f"a Leo is one agent: run this again with --agent {name}")
            for name in others
        ),
    )
    keys = {*target.telegram, *(key.removeprefix("telegram.") for step in steps for key in step.settings)}
    fit = (replace(step, subject=_fit(step.subject), reason=_fit(step.reason)) for step in steps)
    return Plan(tuple(fit), has_telegram={"bot_token", "chat_id"} <= keys)


def _fit(text: str) -> str:
    """No step quotes a secret's own field, but a token may have been pasted into any other."""
    return one_line(BOT_TOKEN.sub("[token]", text), 1000)


def _defaults(source: Source, target: Target) -> Iterator[Step]:
    for step in _wanted_defaults(source):
        if target.is_new or step.outcome == "skipped":
            yield step
        else:
            yield skipped(step.subject, "leo.yaml is there already, and its defaults stay")


def _wanted_defaults(source: Source) -> Iterator[Step]:
    if named := word(source.inherited("userTimezone")):
        try:
            zone = zone_named(named)
            yield imported("time zone", zone, settings={"defaults.timezone": zone})
        except Unfit as why:
            yield skipped("time zone", str(why))
    model, differences = model_of(source.inherited("model"), source.settings)
    if model or differences:
        yield imported(
            "model", model or "sonnet", differences, settings={"defaults.model": model or "sonnet"}
        )
    if tools := tuple(withheld(source)):
        yield imported(
            "limits on tools", f"no {', '.join(tools)}", settings={"defaults.disallowed_tools": tools}
        )
    if word(source.inherited("sandbox"), "mode") not in ("", "off"):
        yield skipped("sandbox", "Leo has none: a task has no shell, and reads only what its rules allow")
