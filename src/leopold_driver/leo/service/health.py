"""Whether the chat hears Telegram. A process can be alive and deaf, so its pid says too little."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.text import one_line


@dataclass(frozen=True)
class Health:
    last_poll: float | None
    # What has gone wrong since then, if anything.
    trouble: str


def note_poll(config: Config) -> None:
    """Like `note_trouble` it never raises: a full disk must not stop the chat."""
    with suppress(OSError):
        _file(config, "polled").touch(mode=0o600)
    clear_trouble(config)


def note_trouble(config: Config, text: str) -> None:
    with suppress(OSError):
        _file(config, "trouble").write_text(one_line(redact(config, text), 600), encoding="utf-8")


def clear_trouble(config: Config) -> None:
    with suppress(OSError):
        _file(config, "trouble").unlink()


def read_health(config: Config) -> Health:
    last_poll, trouble = None, ""
    with suppress(FileNotFoundError):
        last_poll = _file(config, "polled").stat().st_mtime
    with suppress(FileNotFoundError):
        trouble = _file(config, "trouble").read_text(encoding="utf-8", errors="replace")
    return Health(last_poll, trouble)


def _file(config: Config, what: str) -> Path:
    return config.state / f"chat.{what}"
