"""What a run keeps of how its plan was read: the format, and the items that it is limited to."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from leopold_driver.brief import Brief, Plan, locate_plan
from leopold_driver.brief.plan_formats import read_as
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.plan.schedule import item_states, unmet
from leopold_driver.errors import BriefError, UsageError
from leopold_driver.text import listed


def load_to_drive(path: Path | None, *, new_run: bool = False, **options: Any) -> Brief:
    """As `Brief.load`, which would refuse a file of two readings though its run has settled on one."""
    plan_path = locate_plan(path)
    if options.get("plan_format") is None and not new_run:
        plan = plan_as_driven(plan_path, find_state(plan_path).history())
        options["plan_format"] = plan.format if plan else None
    return Brief.load(path, **options)


def plan_as_driven(path: Path, history: History) -> Plan | None:
    """The plan in its run's format. None if there is no run, or another plan has taken the file."""
    if history.plan_format is None:
        return None
    try:
        plan = read_as(path, history.plan_format, strict=False)
    except BriefError as error:
        if history.is_over:
            return None
        if history.plan_format == "checklist":
            raise
        advice = f"Its run reads it as {history.plan_format}; `drive --new-run` leaves that run"
        raise BriefError(f"{error.cause}. {advice}", error.path, error.line) from None
    if history.known_boxes.isdisjoint(box.key for box in plan.boxes):
        return None
    return plan


def in_format_of_run(brief: Brief, history: History) -> Brief:
    if brief.plan.format == history.plan_format:
        return brief
    if brief.format_was_given and history.is_over:
        return brief
    plan = plan_as_driven(brief.plan_path, history)
    if plan is None:
        return brief
    if brief.format_was_given:
        raise UsageError(
            f"This plan has an unfinished run that reads it as {plan.format}. Leave out --plan-format to go"
            f" on with it, or give --new-run to read it as {brief.plan.format}."
        )
    return brief.reread_as(plan.format)


def with_items_of_run(brief: Brief, history: History) -> Brief:
    """Until the items that `--only` picked are done, driving again keeps to them."""
    if brief.only is not None or not history.only:
        return brief
    if not all(map(brief.plan.find, history.only)):
        raise UsageError(
            "This run was limited with --only, and one of those items has been reworded or removed."
            " Give --only again, or `--only all`."
        )
    return replace(brief, only=history.only)


def refuse_unmet_needs(brief: Brief, history: History) -> None:
    plan, chosen = brief.plan, brief.only or ()
    states = item_states(plan, history)
    wanted = set(chosen)
    ahead = unmet(chosen, states)
    while ahead:
        item = plan.find(ahead.pop())
        needs = [key for key in unmet(item.after if item else (), states) if key not in wanted]
        wanted.update(needs)
        ahead += needs
    missing = [str(item.number) for item in plan.items if item.key in wanted and item.key not in chosen]
    if missing:
        whole = ",".join(str(item.number) for item in plan.items if item.key in wanted)
        raise UsageError(
            f"--only leaves out item {listed(missing)}, which must be done before what it picks."
            f" Nothing was started. Give `--only {whole}`."
        )
