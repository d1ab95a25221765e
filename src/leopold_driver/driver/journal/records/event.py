"""What all events have in common."""

import re
import time

from msgspec import Struct, field

from leopold_driver.driver.journal.values import Edits
from leopold_driver.driver.states import State
from leopold_driver.text import one_line


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind", tag=_snake_case):
    """`kind`, `item` (its number, or None), `time` (seconds since the epoch) and `str()` are public."""

    time: float = field(default_factory=time.time)
    item: int | None = None
    key: str = ""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def words(self) -> str:
        return self.kind.replace("_", " ")

    def edits(self) -> Edits | None:
        return None

    def __str__(self) -> str:
        words = one_line(self.words(), 600)
        if self.item is None:
            return words
        return f"item {self.item}: {words}"


class Announcement(Event, frozen=True):
    """An event that comes with its own words."""

    message: str

    def words(self) -> str:
        return self.message


class StateChange(Event, frozen=True):
    state: State
    why: str

    def words(self) -> str:
        return ": ".join(filter(None, (self.state, self.why)))
