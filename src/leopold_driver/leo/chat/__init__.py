"""`leo chat`: a standing conversation with the owner in Telegram.

An update goes from `polling` through `routing` to a `conversation`, which has leo/assistant answer it.
`place` is all that the assistant knows of Telegram.
"""

from collections.abc import Callable

import anyio

from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.chat import polling
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.routing import Router
from leopold_driver.leo.chat.upkeep import chores
from leopold_driver.leo.config import Config
from leopold_driver.leo.delivery import client_for

__all__ = ["serve"]


async def serve(load: Callable[[], Config]) -> None:
    """Run until cancelled. `load` reads leo.yaml as it is now; an error from its first call is raised."""
    config = await in_thread(load)
    while True:
        config = await _serve_one_bot(config, load)


async def _serve_one_bot(config: Config, load: Callable[[], Config]) -> Config:
    """Return the config to start afresh with, once it names another bot or the database is another."""
    async with client_for(config) as client, anyio.create_task_group() as tasks:
        hub = Hub(config, load, client, tasks)
        router = Router(hub)
        tasks.start_soon(chores.mind_database, hub)
        async with anyio.create_task_group() as duties:
            duties.start_soon(polling.listen, hub, router)
            duties.start_soon(chores.send, hub)
            duties.start_soon(chores.keep_time, hub)
            await hub.watch.until(lambda: hub.successor or hub.outage.corruption)
            duties.cancel_scope.cancel()
        if hub.outage.corruption:
            await chores.wait_for_repair(hub)
            # What is being paid for is still delivered.
            await hub.watch.until(lambda: not (router.is_working or hub.answering))
        tasks.cancel_scope.cancel()
    return hub.successor or hub.config
