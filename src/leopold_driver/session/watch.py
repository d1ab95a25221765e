"""Waiting on a session's state."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import anyio

Condition = Callable[[], object]


class Watch:
    """Wakes the tasks whose condition has come true. Whoever changes the state calls `notify`."""

    def __init__(self) -> None:
        self._scopes: dict[anyio.CancelScope, Condition] = {}

    def notify(self) -> None:
        for scope, condition in self._scopes.items():
            if condition():
                scope.cancel()

    @contextmanager
    def unless(self, condition: Condition) -> Iterator[None]:
        """Leave the block as soon as `condition` holds."""
        with anyio.CancelScope() as scope:
            self._scopes[scope] = condition
            try:
                if condition():
                    scope.cancel()
                yield
            finally:
                del self._scopes[scope]

    async def until(self, condition: Condition) -> None:
        while not condition():
            with self.unless(condition):
                await anyio.sleep_forever()
