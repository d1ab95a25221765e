"""Records as a drive writes them, with what a test does not care about filled in."""

from pathlib import Path

from leopold_driver.brief import parse_plan
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import EARNED, State, StopReason

RUN = r.RunStarted("/project/PLAN.md", "/project")


def plan_of(*lines):
    return parse_plan("".join(f"- {line}\n" for line in lines), Path("PLAN.md"))


def drive_started(plan):
    return r.DriveStarted(
        "hooks",
        True,
        tuple(box.key for box in plan.boxes if not box.ticked),
        None,
        {},
        tuple(box.key for box in plan.boxes if box.ticked),
    )


def drive_ended(reason=StopReason.STOPPED):
    return r.DriveEnded(reason, "")


def about(item):
    return {"item": item.number, "key": item.key}


def started(item, base="base", tree="base", **more):
    return r.ItemStarted(item.text, item.checks, Work(base, tree), **about(item), **more)


def landed(item, landing="landing", state=State.VERIFIED, green=()):
    boxes = (item.key, *item.inner) if state in EARNED else ()
    work = Work("base", landing)
    return r.ItemLanded(
        state, "", landing, item.text, item.fingerprint, work, "", green, boxes, **about(item)
    )


def set_aside(item, state, **more):
    return r.ItemSetAside(state, "", item.text, item.fingerprint, **about(item), **more)
