"""A session's cost in the middle of a turn."""

import re

from leopold_driver.session.wire import Wire

_AMOUNT = re.compile(r"\$(\d+\.\d+)")


async def read_total(wire: Wire, *, subscription: bool, timeout: float) -> float:
    """Claude Code's running total in dollars, or 0 if it does not say. Each result has the exact figure."""
    if subscription:
        # With this login `get_usage` also fetches the plan's limits from the API, far too much for every
        # tool call. The cost summary is made locally, and starts with the total to the nearest cent.
        summary = await wire.request("get_session_cost", timeout=timeout)
        amount = _AMOUNT.search(summary.get("text", ""))
        return float(amount[1]) if amount else 0.0
    usage = await wire.request("get_usage", timeout=timeout, skip_behaviors=True)
    return float(usage.get("session", {}).get("total_cost_usd", 0.0))
