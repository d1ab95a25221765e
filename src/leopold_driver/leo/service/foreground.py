"""The chat in this process."""

import os
import sys
from collections.abc import Callable

import anyio

from leopold_driver.database import DatabaseError, check_whole
from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config import Config
from leopold_driver.leo.drives.news import receive_news_here
from leopold_driver.leo.service import health
from leopold_driver.leo.service.instance import hold
from leopold_driver.leo.service.log import logger, logging_to_file


async def run_chat(load: Callable[[], Config], *, child: bool) -> None:
    """Until cancelled. A supervisor's `child` also ends with its input, so it is never left an orphan."""
    config = load()
    # With nobody at a terminal to read this, the chat starts, tells the owner in Telegram, and waits.
    if not child:
        check_whole(config.database)
    with hold(config, "chat"), logging_to_file(config, echo=not child) as log:

        def reload() -> Config:
            log.learn(fresh := load())
            return fresh

        health.clear_trouble(config)
        logger.info("The chat is starting, as process %d.", os.getpid())
        try:
            receive_news_here(config)
        except OSError as error:
            logger.warning("A drive's `notify: leo` may not find this Leo: %s", error)
        try:
            await _serve(reload, child=child)
        except Exception as error:
            if fault := _database_fault(error):
                logger.error("The chat failed: %s", fault)
                raise fault from None
            logger.exception("The chat failed.")
            raise LeopoldError(f"The chat failed; {config.state / 'chat.log'} has the cause.") from error
        finally:
            logger.info("The chat has stopped.")


def _database_fault(error: Exception) -> DatabaseError | None:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error if isinstance(error, DatabaseError) else None


async def _serve(load: Callable[[], Config], *, child: bool) -> None:
    from leopold_driver.leo.chat import serve

    async with anyio.create_task_group() as tasks:
        if child:
            tasks.start_soon(_end_with_input, tasks.cancel_scope)
        await serve(load)
        tasks.cancel_scope.cancel()


async def _end_with_input(scope: anyio.CancelScope) -> None:
    await anyio.wait_readable(sys.stdin.fileno())
    scope.cancel()
