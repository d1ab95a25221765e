"""What goes on beside the conversations: emptying the outbox, the tick, and minding the database."""

from contextlib import suppress

import anyio

from leopold_driver.database import DatabaseCorruptError, check_whole
from leopold_driver.leo import reminders, schedule
from leopold_driver.leo.assistant.host import in_thread, log
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.upkeep import outage, undelivered
from leopold_driver.leo.direct import send_directly
from leopold_driver.leo.service import health

TICK_SECONDS = 5.0
MINDING_SECONDS = 1.0
_SHORTEST_REST = 0.2
_SLOW_SECONDS = 1.0
_PARTING_SECONDS = 2.0


async def send(hub: Hub) -> None:
    flushes: set[anyio.CancelScope] = set()
    try:
        while True:
            hub.to_send, rest = False, TICK_SECONDS
            with hub.surviving("Reading the outbox"):
                due = await in_thread(hub.outbox.next_due)
                if due is not None and (wait := due - hub.outbox.clock()) > 0:
                    rest = min(rest, wait)
                elif due is not None and await _flush(hub, flushes):
                    rest = _SHORTEST_REST
            with anyio.move_on_after(rest):
                await hub.watch.until(lambda: hub.to_send)
    finally:
        # A send that is cut off may have arrived, and would be repeated at the next start.
        for flush in flushes:
            flush.deadline = anyio.current_time() + _PARTING_SECONDS


async def _flush(hub: Hub, flushes: set[anyio.CancelScope]) -> bool:
    """Whether it ended quickly. A slow one goes on by itself, so one stuck chat holds up no other."""
    scope, done = anyio.CancelScope(shield=True), anyio.Event()

    async def flush() -> None:
        try:
            with scope:
                await hub.outbox.flush(hub.client)
            done.set()
        finally:
            flushes.remove(scope)

    flushes.add(scope)
    hub.start("Sending", flush)
    with anyio.move_on_after(_SLOW_SECONDS):
        await done.wait()
    return done.is_set()


async def keep_time(hub: Hub) -> None:
    while True:
        with hub.surviving("Reading leo.yaml"):
            await hub.reload()
        # A task's process reads leo.yaml for itself, so a run that was claimed now would be lost.
        if not (hub.config_fault or hub.successor):
            with hub.surviving("The tick"):
                for name in await in_thread(schedule.tick, hub.config, flush=False):
                    log.info("Started the task %s.", name)
            with hub.surviving("Clearing spent reminders"):
                await in_thread(reminders.clear_spent, hub.config)
        with hub.surviving("Telling of what was not delivered"):
            await in_thread(undelivered.tell, hub.config, hub.owner)
        hub.wake_sender()
        await anyio.sleep(TICK_SECONDS)


async def mind_database(hub: Hub) -> None:
    """Tell the owner of its faults. It looks by the clock, since they are noted in other threads."""
    while True:
        await anyio.sleep(MINDING_SECONDS)
        hub.watch.notify()
        fault = hub.outage.untold
        if fault is None:
            continue
        with hub.surviving("Telling of the database's fault"):
            if not await send_directly(hub.client, hub.owner, outage.notice(fault)):
                await anyio.sleep(TICK_SECONDS)
            elif hub.outage.untold is fault:
                hub.outage.untold = None


async def wait_for_repair(hub: Hub) -> None:
    """Until the corrupt database is replaced, or gone."""
    log.error("The chat waits. %s", hub.outage.corruption)
    await in_thread(health.note_trouble, hub.config, str(hub.outage.corruption))
    while True:
        await anyio.sleep(TICK_SECONDS)
        with suppress(DatabaseCorruptError):
            await in_thread(check_whole, hub.config.database)
            return
