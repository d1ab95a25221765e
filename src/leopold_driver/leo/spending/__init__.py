"""What tasks and chat have spent, and the budget that caps them together. Each call blocks."""

from leopold_driver.leo.spending.allowance import Allowance, record

CHAT = "chat"
"""The source of what conversations spend. Any other is a task's name."""

__all__ = ["CHAT", "Allowance", "record"]
