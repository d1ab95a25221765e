"""What is sent, where to, and Telegram's limits on it."""

from dataclasses import dataclass

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_ENTITIES = 100
# Telegram does not document this one; refusals begin near 9,500 bytes.
MAX_ENTITY_DATA = 8000
MAX_BUTTON_DATA = 64
MAX_PRESS_ANSWER = 200
MAX_DOWNLOAD = 20 * 1024 * 1024
MAX_UPLOAD = 50 * 1024 * 1024
GENERAL_TOPIC = 1


def units(text: str) -> int:
    """The text's length as Telegram counts it, in UTF-16 code units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


@dataclass(frozen=True)
class Address:
    chat_id: str
    thread_id: int | None = None

    @property
    def is_group(self) -> bool:
        return self.chat_id.startswith("-")

    @property
    def key(self) -> tuple[str, int]:
        """Its `chat_id` and `thread_id` in a table."""
        return self.chat_id, self.topic or 0

    @property
    def topic(self) -> int | None:
        """The thread to name when sending: Telegram refuses the General topic's own id."""
        return None if self.thread_id == GENERAL_TOPIC else self.thread_id


@dataclass(frozen=True)
class Button:
    label: str
    data: str

    def __post_init__(self) -> None:
        if not self.label.strip() or not 1 <= len(self.data.encode()) <= MAX_BUTTON_DATA:
            raise ValueError(f"a button needs a label and 1 to {MAX_BUTTON_DATA} bytes of data: {self!r}")


@dataclass(frozen=True)
class Entity:
    """A style on `text[start:end]`. These are Python's indexes; the client turns them into UTF-16."""

    kind: str
    start: int
    end: int
    url: str = ""
    language: str = ""


@dataclass(frozen=True)
class Chunk:
    """Styled text. One that `formatting.chunks` made fits in a single message."""

    text: str
    entities: tuple[Entity, ...] = ()


@dataclass(frozen=True)
class Identity:
    """The bot itself."""

    id: str
    username: str
    name: str
    reads_groups: bool
    """False in privacy mode, where a group's commands and replies to the bot are all that it gets."""
