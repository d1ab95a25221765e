"""One tick: claim what is due, start it, and return without waiting."""

import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import CalledProcessError
from typing import TextIO

from leopold_driver.database import DatabaseError
from leopold_driver.errors import LeopoldError
from leopold_driver.leo import delivery
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.salvage import salvage
from leopold_driver.leo.schedule import claims
from leopold_driver.leo.schedule.claims import Claim, Miss
from leopold_driver.leo.schedule.launch import launch, lifeline_path, take_lifeline
from leopold_driver.leo.schedule.log import log_path, log_problems
from leopold_driver.leo.tasks import alarms, runs
from leopold_driver.text import fenced


def tick(config: Config, now: float | None = None, *, flush: bool = True) -> list[str]:
    """Start the tasks that are due, and give their names. Any thread or process may call it at any time.

    A caller that empties the outbox itself needs no `flush`.
    """
    with ExitStack() as held:
        # Lifelines are taken inside the transaction, so no other tick sees a live claim without one.
        with claims.TABLES.transaction(config.database) as db:
            # Read only now: a tick that had to wait would look like a clock that was set back.
            now = time.time() if now is None else now
            dead = _take(config, claims.unsettled(db), held)
            claims.forget_stopped(db, config)
            skipped = claims.take_passed_skips(db, config, now)
            found = [claims.claim_due(db, task, now) for task in config.tasks.values() if task.enabled]
            fresh = _take(config, [claim for claim in found if isinstance(claim, Claim)], held)
        started = [claim.task for claim, lifeline in fresh.items() if _start(config, claim, lifeline, now)]
        for name, due in skipped:
            runs.record_unstarted(config, name, runs.Ending.SKIPPED, due, "as the owner asked")
        for miss in found:
            if isinstance(miss, Miss):
                runs.record_missed(config, miss.task, miss.due, miss.why)
        waiting = []
        for claim, lifeline in dead.items():
            if _still_waits(config, claim, fresh, now):
                waiting.append((claim, lifeline))
            else:
                _bury(config, claim)
        started += _resume(config, waiting, now)
    broken = log_problems(log_path(config), config.broken.values())
    alarms.tell_problems(config, "A task cannot run until leo.yaml is mended.", broken)
    unset = config.telegram and config.telegram.problem
    log_problems(log_path(config), [unset] if unset else [], "telegram")
    alarms.reroute_refused(config)
    if flush:
        _start_flush(config)
    return started


def note_failed_tick(path: Path | None, workspace: Path | None, log: Path | None, problem: str) -> None:
    """Log why no tick can be made, and tell the owner if enough of leo.yaml loads. Each happens once."""
    config = salvage(path, workspace)
    log = log or (log_path(config) if config else None)
    new = log_problems(log, [problem], "failure") if log else []
    if config is None:
        return
    heading = "No task runs on its schedule until this is mended."
    with suppress(LeopoldError, OSError, CalledProcessError):
        try:
            alarms.tell_problems(config, heading, new)
            _start_flush(config)
        except DatabaseError:
            if log and new and not _tell_round_outbox(config, f"{heading}\n\n{fenced(problem)}"):
                # Forgotten, so that the next tick tries again.
                log_problems(log, [], "failure")


def _tell_round_outbox(config: Config, text: str) -> bool:
    """False if it is worth trying again."""
    import anyio

    return config.telegram is None or anyio.run(alarms.tell_round_outbox, config, text)


def note_sound_tick(config: Config, log: Path | None) -> None:
    log_problems(log or log_path(config), [], "failure")


async def run_claim(config: Config, number: int) -> None:
    """The work of a process that a tick started."""
    from leopold_driver.leo.tasks.run import run_configured

    with claims.TABLES.transaction(config.database) as db:
        claim = next((claim for claim in claims.unsettled(db) if claim.id == number), None)
    if claim is None:
        return
    if task := config.tasks.get(claim.task):
        result = await run_configured(config, task, due=claim.due)
        # A held run keeps its claim, for a later tick to start again.
        if result.outcome != runs.Ending.HELD:
            _close(config, claim)
    else:
        if claim.task in config.broken:
            alarms.tell_killed(config, claim.task)
        _give_up(config, claim, config.broken.get(claim.task, "the task was removed as it was starting"))


def _still_waits(config: Config, claim: Claim, fresh: Iterable[Claim], now: float) -> bool:
    """A later run of the task takes a held one's place, so that they do not pile up."""
    held = runs.held_for(config, claim.task, claim.due)
    if held is None or any(other.task == claim.task for other in fresh):
        return False
    if runs.last_success(config, claim.task) > held.id:
        return False
    task = config.tasks.get(claim.task)
    if task is None:
        return claim.task in config.broken
    if task.until is not None and now > task.until + task.catch_up:
        return False
    return task.enabled and (bool(task.schedule) or task.at == claim.due)


def _resume(config: Config, waiting: list[tuple[Claim, TextIO]], now: float) -> list[str]:
    ready = [(claim, lifeline) for claim, lifeline in waiting if claim.task in config.tasks]
    if not ready:
        return []
    from leopold_driver.leo.tasks.holds import why_held

    if why_held(config, now):
        return []
    return [claim.task for claim, lifeline in ready if _start(config, claim, lifeline, now)]


def _bury(config: Config, claim: Claim) -> None:
    """Settle a claim that no process is working on."""
    found = runs.for_due(config, claim.task, claim.due)
    if not found or found[0].outcome in (runs.Ending.RUNNING, runs.Ending.INTERRUPTED):
        alarms.tell_killed(config, claim.task)
    _give_up(config, claim, f"its process ended before the run began; see {log_path(config)}")


def _give_up(config: Config, claim: Claim, why: str) -> None:
    """A run that had begun has its own entry in the history, and gets no second one."""
    if not runs.for_due(config, claim.task, claim.due):
        runs.record_missed(config, claim.task, claim.due, why)
    _close(config, claim)


def _close(config: Config, claim: Claim) -> None:
    claims.settle(config, claim)
    lifeline_path(config, claim.id).unlink(missing_ok=True)


def _take(config: Config, wanted: list[Claim], held: ExitStack) -> dict[Claim, TextIO]:
    """Those of the claims that no living process holds, each with its lifeline."""
    return {claim: held.enter_context(line) for claim in wanted if (line := take_lifeline(config, claim.id))}


def _start(config: Config, claim: Claim, lifeline: TextIO, now: float) -> bool:
    if config.tasks[claim.task].schedule and runs.backing_off(config, claim.task, now):
        _give_up(config, claim, "backing off after repeated failures")
        return False
    try:
        launch(config, lifeline, "cron", "run-claim", str(claim.id))
    except (OSError, CalledProcessError) as error:
        alarms.tell_killed(config, claim.task)
        _give_up(config, claim, f"its process could not be started: {error}")
        return False
    return True


def _start_flush(config: Config) -> None:
    if delivery.can_flush(config) and (line := take_lifeline(config, "flush")):
        with line:
            launch(config, line, "cron", "flush")
