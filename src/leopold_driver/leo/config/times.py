"""Schedules, zones, lengths of time and moments, from text. Each raises a `ConfigError` with no place."""

import os
import re
from contextlib import suppress
from datetime import date, datetime, time
from zoneinfo import ZoneInfo, available_timezones

from leopold_driver.durations import seconds_in
from leopold_driver.leo.config.errors import ConfigError, quoted, suggestion

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def parse_schedule(text: str) -> str:
    """The checked cron expression, with an alias such as `@daily` spelled out."""
    from cronsim import CronSim, CronSimError

    schedule = _ALIASES.get(text.strip().lower()) or " ".join(text.split())
    try:
        CronSim(schedule, datetime(2000, 1, 1))
    except (CronSimError, ValueError) as error:
        why = str(error).lower() if isinstance(error, CronSimError) else "bad number"
        raise ConfigError(
            f"{quoted(text)} is not a schedule ({why}); write minute, hour, day, month and weekday, "
            'as in "30 7 * * MON-FRI"'
        ) from None
    return schedule


def parse_zone(text: str) -> str:
    if text == "Local":  # Go's name for the host's zone.
        return host_zone() or "UTC"
    if _is_zone(text):
        return text
    zones = sorted(available_timezones())
    if same := next((zone for zone in zones if zone.lower() == text.lower()), None):
        return same
    city = text.lower().replace(" ", "_").rpartition("/")[2]
    near = [zone for zone in zones if zone.lower().endswith(f"/{city}")]
    hint = suggestion(text, near, 0) or suggestion(text, zones) or '; write a name such as "Europe/Paris"'
    raise ConfigError(f"unknown time zone {quoted(text)}{hint}")


def host_zone() -> str | None:
    if _is_zone(name := os.environ.get("TZ", "").removeprefix(":")):
        return name
    from tzlocal import get_localzone_name

    with suppress(LookupError, ValueError, OSError):
        if _is_zone(name := get_localzone_name() or ""):
            return name
    return None


def _is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError, ImportError, TypeError):
        return False
    return True


def parse_duration(text: str) -> float:
    if text == "0":
        return 0.0
    seconds = seconds_in(text)
    if seconds is None:
        raise ConfigError(f"{quoted(text)} is not a length of time; give it units, as in 90s, 10m or 1h30m")
    return seconds


def parse_moment(text: str) -> datetime:
    """A date with a time of day, and an offset only if the text has one."""
    with suppress(ValueError):
        if re.match(r"2[0-9]{3}-[0-9]{2}-[0-9]{2}[Tt ][0-9]{1,2}:", text):
            return datetime.fromisoformat(re.sub(r"(?<=[T ])(?=[0-9]:)", "0", text.upper()))
    raise ConfigError(f'{quoted(text)} is not a date and time; write it as "2030-01-31 09:00"')


def parse_end(text: str) -> datetime:
    """The last moment that is included: a date alone stands for the last second of that day."""
    with suppress(ValueError, ConfigError):
        if re.fullmatch(r"2[0-9]{3}-[0-9]{2}-[0-9]{2}", text):
            # Where the clocks go back at midnight, the day ends on the second 23:59:59.
            return datetime.combine(date.fromisoformat(text), time(23, 59, 59, fold=1))
        return parse_moment(text)
    raise ConfigError(f'{quoted(text)} is not a date; write it as "2030-01-31" or "2030-01-31 09:00"')


def in_zone(moment: datetime, zone: str) -> float:
    """Seconds since the epoch. The moment's own offset, if it has one, beats the zone."""
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).timestamp()


def day_of(moment: float, zone: str) -> date:
    return datetime.fromtimestamp(moment, ZoneInfo(zone)).date()
