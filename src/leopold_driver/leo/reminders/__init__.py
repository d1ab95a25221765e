"""The reminders that the agent sets, and its tools to change any task."""

from leopold_driver.leo.reminders.change_tools import AskOwner
from leopold_driver.leo.reminders.new_reminder import PREFIX
from leopold_driver.leo.reminders.tools import clear_spent, reminder_tools, trouble_in_words
from leopold_driver.leo.reminders.visibility import visible_tasks

__all__ = ["PREFIX", "AskOwner", "clear_spent", "reminder_tools", "trouble_in_words", "visible_tasks"]
