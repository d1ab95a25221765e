"""What the flags of `leo setup` say, and whether an answer can be used."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from zoneinfo import available_timezones

from leopold_driver.errors import UsageError
from leopold_driver.text import one_line

TOKEN_VARIABLE = "TELEGRAM_BOT_TOKEN"


@dataclass(frozen=True)
class Answers:
    """None, or an empty tuple, is a question that is still open."""

    config: Path | None = None
    workspace: Path | None = None
    name: str | None = None
    personality: str | None = None
    user_name: str | None = None
    about: str | None = None
    timezone: str | None = None
    telegram: bool | None = None
    bot_token: str | None = field(default=None, repr=False)
    token_file: Path | None = None
    api_url: str | None = None
    chat_id: str | None = None
    group_id: str | None = None
    topics: tuple[str, ...] = ()
    wait: float = 300.0
    mcp: tuple[str, ...] = ()
    no_mcp: bool = False
    tasks: tuple[str, ...] = ()
    no_tasks: bool = False
    checks: tuple[str, ...] = ()
    cron: bool | None = None
    test_message: bool | None = None
    voice: bool | None = None
    chat: bool | None = None

    @property
    def about_telegram(self) -> bool:
        return any((self.bot_token, self.api_url, self.chat_id, self.group_id, self.topics))


def parse_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", text):
        raise UsageError(
            f'"{one_line(text, 70)}" cannot be the name, which is used for files. '
            "Use up to 64 letters, digits and dashes, such as `leo`."
        )
    return text


def parse_workspace(text: str) -> Path:
    try:
        folder = Path(text).expanduser().resolve()
    except RuntimeError:
        raise UsageError(f"{one_line(text)} cannot be found. Give a folder, such as `~/leo`.") from None
    if Path.home().resolve().is_relative_to(folder):
        raise UsageError(
            f"The agent may write anywhere in its workspace, so that cannot be {folder}. "
            "Give it a folder of its own, such as `~/leo`."
        )
    if not (nearest := next(place for place in (folder, *folder.parents) if place.exists())).is_dir():
        raise UsageError(f"{nearest} is a file. Give a folder, such as `~/leo`.")
    return folder


def parse_zone(text: str) -> str:
    zones = {zone.casefold(): zone for zone in available_timezones()}
    wanted = text.strip().replace(" ", "_").casefold()
    if wanted in zones:
        return zones[wanted]
    cities = {key.rpartition("/")[2]: zones[key] for key in sorted(zones)}
    near = get_close_matches(wanted.rpartition("/")[2], cities, 1)
    hint = f'did you mean "{cities[near[0]]}"?' if near else 'give a name such as "Europe/Lisbon".'
    raise UsageError(f'Unknown time zone "{one_line(text, 70)}"; {hint}')


def parse_token(text: str) -> str:
    """BotFather's whole message may be pasted."""
    if found := re.search(r"[0-9]+:[A-Za-z0-9_-]{8,}", text):
        return found[0]
    raise UsageError(
        "That is not a bot token. One from @BotFather is digits, a colon and some 35 characters."
    )


def parse_api_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]\S*", text):
        raise UsageError("--api-url needs an address that starts with http:// or https://.")
    return text.rstrip("/")


def parse_chat(text: str) -> str:
    if not re.fullmatch(r"-?[0-9]{1,20}", text.strip()):
        raise UsageError("A chat's id is a number. Leave the flag out to find the chat by a one-time code.")
    return text.strip()


def parse_topic(text: str) -> tuple[str, int | None]:
    if not (found := re.fullmatch(r"([\w-]+)(?:=([1-9][0-9]{0,9}))?", text.strip())):
        raise UsageError("A topic is one word, such as `alerts`, or with its id if you know it: `alerts=3`.")
    return found[1], int(found[2]) if found[2] else None


def parse_choice(kind: str, text: str, choices: Collection[str]) -> str:
    if (choice := text.strip().casefold()) not in choices:
        raise UsageError(f'Unknown {kind} "{one_line(text, 70)}". Choose from {", ".join(choices)}.')
    return choice
