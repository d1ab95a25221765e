"""Blocking work that a stop need not wait for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import anyio

T = TypeVar("T")


async def run_errand(work: Callable[[], T]) -> T:
    """Run `work` in a thread that, unlike one that anyio abandons, does not hold up the program's exit."""
    outcome: Future[T] = Future()
    over = threading.Event()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        over.set()

    threading.Thread(target=attempt, daemon=True).start()
    try:
        await anyio.to_thread.run_sync(over.wait, abandon_on_cancel=True)
    finally:
        over.set()
    return outcome.result()
