"""What one conversation spends, put into the budget's ledger as it grows."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from leopold_driver.leo import spending
from leopold_driver.leo.assistant.host import Host, in_thread
from leopold_driver.leo.config import Config
from leopold_driver.leo.spending import ledger
from leopold_driver.leo.spending.caps import span_of


class Meter:
    """A session reports and asks on the event loop, so the ledger is written and read beside it."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._recorded_usd = 0.0
        self._limit_usd = math.inf
        """The value of `spent_usd` at which the budget is used up, as of the last look."""

        self._turn_limit_usd = math.inf
        self._one_writer = anyio.Lock()
        self._config = host.config
        self._allowance = spending.Allowance(host.config)
        self.spent_usd = 0.0

    @property
    def has_room(self) -> bool:
        return self.spent_usd < self._limit_usd

    @property
    def left_usd(self) -> float:
        return self._limit_usd - self.spent_usd

    def has_budget(self) -> bool:
        return min(self._turn_limit_usd, self._limit_usd) < math.inf

    def may_continue(self) -> bool:
        return self.spent_usd < self._turn_limit_usd and self.has_room

    def begin_turn(self) -> None:
        """Grant one turn's budget, which its tries and its background work share."""
        budget = self._host.config.defaults.budget_usd
        self._turn_limit_usd = math.inf if budget is None else self.spent_usd + budget

    @contextmanager
    def own_budget(self) -> Iterator[None]:
        """Grant what is done inside a turn's budget, and take nothing from that of the turn under way."""
        left = self._turn_limit_usd - self.spent_usd
        self.begin_turn()
        try:
            yield
        finally:
            self._turn_limit_usd = self.spent_usd + left

    def count(self, spent_usd: float) -> None:
        self.spent_usd = spent_usd
        self._host.start("Recording what was spent", self._settle)

    async def refusal(self) -> str:
        """Why no model may be called, for the owner. Empty if there is room."""
        await self._settle()
        if await self._host.patiently(self._allowance.has_room):
            return ""
        return await self._host.patiently(self._allowance.refusal)

    async def record_in_parting(self) -> None:
        with anyio.CancelScope(shield=True), self._host.surviving("Recording what was spent"):
            async with self._one_writer:
                await in_thread(self._record)

    async def _settle(self) -> None:
        host = self._host
        async with self._one_writer:
            # An allowance keeps who pays, which is slow to find out.
            if host.config != self._config:
                self._config, self._allowance = host.config, spending.Allowance(host.config)
            await host.patiently(self._record)
            left_usd = await host.patiently(_left_usd, self._config, self._allowance)
            self._limit_usd = self._recorded_usd + left_usd
        host.wake_sender()

    def _record(self) -> None:
        spent_usd = self.spent_usd
        spending.record(self._config, spending.CHAT, spent_usd - self._recorded_usd)
        self._recorded_usd = spent_usd


def _left_usd(config: Config, allowance: spending.Allowance) -> float:
    now = time.time()
    left = (
        cap.usd - ledger.total(config, *span_of(cap.period, now, config.timezone)) for cap in allowance.caps
    )
    return min(left, default=math.inf)
