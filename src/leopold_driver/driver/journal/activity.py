"""Events that change no state. Listeners hear of them, and `activity_file.py` keeps the latest."""

from collections.abc import Callable

from leopold_driver.driver.journal.records import Event

Listener = Callable[[Event], object]


class Tool(Event, frozen=True):
    tool: str
    subject: str

    def words(self) -> str:
        return f"{self.tool} {self.subject}".rstrip()


class Checking(Event, frozen=True):
    command: str

    def words(self) -> str:
        return f"running {self.command}"


class Copying(Event, frozen=True):
    doing: str
    done: int
    total: int

    def words(self) -> str:
        return f"{self.doing}: {self.done:,} of {self.total:,} files"


Activity = Tool | Checking | Copying
