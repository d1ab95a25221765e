"""`leo chat`: a standing conversation with the owner in Telegram."""

from collections.abc import Callable

import anyio

from leopold_driver.leo.chat import chores, polling
from leopold_driver.leo.chat.hub import Hub, in_thread
from leopold_driver.leo.chat.routing import Router
from leopold_driver.leo.config import Config
from leopold_driver.leo.delivery import require_bot
from leopold_driver.telegram import BotClient

__all__ = ["serve"]


async def serve(load: Callable[[], Config]) -> None:
    """Run until cancelled. `load` reads leo.yaml as it is now; an error from its first call is raised."""
    config = await in_thread(load)
    while True:
        config = await _serve_one_bot(config, load)


async def _serve_one_bot(config: Config, load: Callable[[], Config]) -> Config:
    """Return the config that names another bot or another state folder, once there is one."""
    bot = require_bot(config)
    async with BotClient(bot.bot_token, bot.api_url) as client, anyio.create_task_group() as tasks:
        hub = Hub(config, load, client, tasks)
        tasks.start_soon(polling.listen, hub, Router(hub))
        tasks.start_soon(chores.send, hub)
        tasks.start_soon(chores.keep_time, hub)
        await hub.watch.until(lambda: hub.successor)
        tasks.cancel_scope.cancel()
    assert hub.successor
    return hub.successor
