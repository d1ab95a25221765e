"""When tasks are due, the tick that starts them, and the crontab line that calls the tick."""

from leopold_driver.leo.schedule.due import coming_runs, has_ended, in_words, local_time, next_run, runs_a_day
from leopold_driver.leo.schedule.prospects import outlook
from leopold_driver.leo.schedule.ticking import tick

__all__ = ["coming_runs", "has_ended", "in_words", "local_time", "next_run", "outlook", "runs_a_day", "tick"]
