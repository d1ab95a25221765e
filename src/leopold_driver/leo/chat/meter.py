"""What one conversation spends, put into the budget's ledger as it grows."""

import math
import time

import anyio

from leopold_driver.leo import spending
from leopold_driver.leo.chat.hub import Hub, in_thread
from leopold_driver.leo.config import Config
from leopold_driver.leo.spending import ledger
from leopold_driver.leo.spending.caps import span_of


class Meter:
    """A session reports and asks on the event loop, so the ledger is written and read beside it."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._recorded_usd = 0.0
        self._limit_usd = math.inf
        """The value of `spent_usd` at which the budget is used up, as of the last look."""

        self._one_writer = anyio.Lock()
        self._config = hub.config
        self._allowance = spending.Allowance(hub.config)
        self.spent_usd = 0.0

    @property
    def has_cap(self) -> bool:
        return self._limit_usd < math.inf

    @property
    def has_room(self) -> bool:
        return self.spent_usd < self._limit_usd

    def count(self, spent_usd: float) -> None:
        self.spent_usd = spent_usd
        self._hub.start("Recording what was spent", self._settle)

    async def refusal(self) -> str:
        """Why no model may be called, for the owner. Empty if there is room."""
        await self._settle()
        if await self._hub.patiently(self._allowance.has_room):
            return ""
        return await self._hub.patiently(self._allowance.refusal)

    async def record_in_parting(self) -> None:
        with anyio.CancelScope(shield=True), self._hub.surviving("Recording what was spent"):
            async with self._one_writer:
                await in_thread(self._record)

    async def _settle(self) -> None:
        hub = self._hub
        async with self._one_writer:
            # An allowance keeps who pays, which is slow to find out.
            if hub.config != self._config:
                self._config, self._allowance = hub.config, spending.Allowance(hub.config)
            await hub.patiently(self._record)
            left_usd = await hub.patiently(_left_usd, self._config, self._allowance)
            self._limit_usd = self._recorded_usd + left_usd
        hub.wake_sender()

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
