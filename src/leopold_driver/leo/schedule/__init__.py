"""When tasks are due, the tick that starts them, and the crontab line that calls the tick."""

from leopold_driver.leo.schedule.due import in_words, local_time, next_run
from leopold_driver.leo.schedule.ticking import outlook, tick

__all__ = ["in_words", "local_time", "next_run", "outlook", "tick"]
