"""What a run has cost, written down as it grows, so that one which is killed still shows it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from leopold_driver.database import DatabaseError
from leopold_driver.leo import spending
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.tasks import runs

# A try at a locked database takes so long that one at every step would stall the run.
_REST_SECONDS = 5.0


class Meter:
    """While the database fails, the run goes on within its own limits, and `save` catches up."""

    def __init__(self, config: Config, task_name: str, run: int) -> None:
        self._config = config
        self._task_name = task_name
        self._run = run
        self._recorded_usd = 0.0
        self._rests_until = 0.0
        self._has_room = True
        self.allowance = spending.Allowance(config)
        self.cost_usd = 0.0
        self.tries = 0
        self.fault: DatabaseError | None = None

    def reach(self, total_usd: float) -> None:
        self.cost_usd = max(self.cost_usd, total_usd)
        if time.monotonic() >= self._rests_until:
            with self._riding_out_faults():
                self.save()

    def has_room(self) -> bool:
        if time.monotonic() >= self._rests_until:
            with self._riding_out_faults():
                self.save()
                self._has_room = self.allowance.has_room()
        return self._has_room

    def save(self) -> None:
        spending.record(self._config, self._task_name, self.cost_usd - self._recorded_usd)
        self._recorded_usd = self.cost_usd
        runs.note_spend(self._config, self._run, self.cost_usd, self.tries)

    @contextmanager
    def _riding_out_faults(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            self.fault = error
            self._rests_until = time.monotonic() + _REST_SECONDS
