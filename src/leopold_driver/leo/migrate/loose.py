"""OpenClaw's JSON is edited by hand and by models, so any value may be missing or of another type."""

from collections.abc import Mapping
from typing import Any

Json = Mapping[str, Any]


def at(value: Any, *route: str) -> Any:
    for key in route:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def section(value: Any, *route: str) -> Json:
    return found if isinstance(found := at(value, *route), Mapping) else {}


def items(value: Any, *route: str) -> list[Any]:
    return found if isinstance(found := at(value, *route), list) else []


def word(value: Any, *route: str) -> str:
    found = at(value, *route)
    return str(found).strip() if type(found) in (str, int) else ""


def words(value: Any, *route: str) -> list[str]:
    return [text for item in items(value, *route) or [at(value, *route)] if (text := word(item))]


def number(value: Any, *route: str) -> float | None:
    """One above 0 that could be a time in milliseconds."""
    found = at(value, *route)
    if isinstance(found, str) and found.isdecimal():
        found = float(found)
    return float(found) if type(found) in (int, float) and 0 < found < 1e14 else None


def is_off(value: Any) -> bool:
    return str(at(value, "enabled")).lower() in ("false", "0")
