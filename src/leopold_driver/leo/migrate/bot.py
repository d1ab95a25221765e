"""Telegram: the bot, its owner, and where a job's report goes."""

import re
from collections.abc import Iterator
from typing import Any

from leopold_driver.leo.migrate.loose import Json, at, is_off, section, word, words
from leopold_driver.leo.migrate.settings import VARIABLE
from leopold_driver.leo.migrate.source import Source
from leopold_driver.leo.migrate.steps import IMPORTED_BEFORE, Step, imported, skipped
from leopold_driver.leo.migrate.target import Target

_PREFIX = "(?i:tg:|telegram:)"
_ADDRESS = re.compile(rf"({_PREFIX})?(?:group:)?(-?[0-9]{{1,20}}|@\w+)(?::(?:topic:)?([0-9]{{1,9}}))?")


def bot_steps(source: Source, target: Target) -> Iterator[Step]:
    bot = source.bot
    for name in section(source.settings, "channels"):
        if name not in ("telegram", "defaults"):
            yield skipped(f"channel {name}", "Leo's chat is on Telegram only")
    for name in section(source.settings, "channels", "telegram", "accounts"):
        if name != bot.account:
            yield skipped(f"Telegram account {name}", f"a Leo has one bot, and this agent's is {bot.account}")
    if not (bot.settings or bot.token):
        return
    if is_off(bot.settings) or is_off(at(source.settings, "channels", "telegram")):
        yield skipped("Telegram", "it is turned off in OpenClaw; `leo setup` connects it")
        return
    if "telegram" not in target.done and target.telegram.get("bot_token", bot.token) != bot.token:
        yield skipped("Telegram", "leo.yaml has a bot already")
        return
    yield _token(source, target)
    yield from _people(source, target)
    for group in section(bot.settings, "groups"):
        why = "Leo has no settings for each group; a job that reported there still does"
        yield skipped(f"Telegram group {group}", why)


def owner_of(source: Source) -> str | None:
    return next(iter(_ids(_owners(source) + _allowed(source) + _paired(source))), None)


def address_of(delivery: Json, source: Source) -> tuple[dict[str, Any], list[str]]:
    """A task's `chat_id` and `topic_id`, and how its delivery differs."""
    channel, to = word(delivery, "channel").lower(), word(delivery, "to")
    instead = "so it reports to your own Telegram chat"
    if channel not in ("", "last", "owner", "telegram"):
        return {}, [f"Leo cannot send to {channel}, {instead}"]
    found = _ADDRESS.fullmatch(to)
    # With no channel named, a number could be anyone's on any service.
    if to and not (
        found and (channel == "telegram" or found[1] or found[2] == owner_of(source) or to.startswith("-100"))
    ):
        return {}, [f"its recipient is not known to be a Telegram chat, {instead}"]
    thread = word(delivery, "threadId") or (found[3] if found else None) or ""
    topic = int(thread) if re.fullmatch("[0-9]{1,9}", thread) else None
    other_bot = word(delivery, "accountId") not in ("", source.bot.account)
    fields = {"chat_id": found[2] if found else None, "topic_id": topic}
    return fields, ["it reports through this Leo's bot, not its own"] if other_bot else []


def _token(source: Source, target: Target) -> Step:
    subject, token = "Telegram bot", source.bot.token
    if "telegram" in target.done or "bot_token" in target.telegram:
        return skipped(subject, IMPORTED_BEFORE if "telegram" in target.done else "leo.yaml has it already")
    if not isinstance(token, str):
        return skipped(subject, f"{token}; give the token to `leo setup`")
    if unset := VARIABLE.search(token):
        return skipped(subject, f"its token is in {unset[2]}, which is not set; export it and run this again")
    if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]+", token := token.strip()):
        return skipped(subject, "no valid token was found; give one to `leo setup`")
    settings = {"telegram.bot_token": token}
    root = word(source.bot.settings, "apiRoot")
    if re.fullmatch(r"https?://[^\s/]\S*", root) and "api_url" not in target.telegram:
        settings["telegram.api_url"] = root
    differences = (
        ["its proxy is not carried over: set HTTPS_PROXY"] if source.bot.settings.get("proxy") else []
    )
    if source.agent != source.default_agent and not section(source.bot.settings, "accounts"):
        differences.append("OpenClaw's agents shared it, but only one Leo can chat through a bot")
    return imported(subject, "its token is in leo.yaml", differences, marks=("telegram",), settings=settings)


def _people(source: Source, target: Target) -> Iterator[Step]:
    subject, owner = "Telegram owner", owner_of(source)
    if "owner" in target.done or "chat_id" in target.telegram:
        yield skipped(subject, IMPORTED_BEFORE if "owner" in target.done else "leo.yaml has a chat already")
        return
    if word(source.bot.settings, "dmPolicy") == "disabled":
        yield skipped(subject, "OpenClaw took no private messages; `leo setup` finds your chat")
        return
    # Whoever Leo hears may approve its tools, so those whom OpenClaw ranked below an owner stay out.
    peers = [one for one in _ids(_owners(source)) or _ids(_allowed(source)) if one != owner]
    if owner is None:
        yield skipped(subject, "no user's id was found; `leo setup` finds your chat")
    else:
        settings: dict[str, Any] = {"telegram.chat_id": owner}
        result, differences = f"chat {owner}", []
        if peers and "allow_from" not in target.telegram:
            settings["telegram.allow_from"] = peers
            result += f", and Leo also listens to {', '.join(peers)}"
        if len(_ids(_owners(source)) or _ids(_allowed(source)) or _ids(_paired(source))) > 1:
            differences.append("the first of several is taken to be you: check telegram.chat_id")
        yield imported(subject, result, differences, marks=("owner",), settings=settings)
    others = [*_allowed(source), *_paired(source), *words(source.bot.settings, "groupAllowFrom")]
    for sender in dict.fromkeys(re.sub(f"^{_PREFIX}", "", one) for one in others):
        if sender == "*":
            yield skipped("Telegram sender *", "Leo never listens to everyone")
        elif sender not in (owner, *peers):
            why = "to let them act as you, add their numeric id to telegram.allow_from"
            yield skipped(f"Telegram sender {sender}", why)


def _owners(source: Source) -> list[str]:
    """That list is for all channels, so a bare number counts only if the bot knew it too, or knew nobody."""
    known = _ids(_allowed(source) + _paired(source))
    listed = words(source.settings, "commands", "ownerAllowFrom")
    return [one for one in listed if re.match(_PREFIX, one) or one in known or not known]


def _allowed(source: Source) -> list[str]:
    return words(source.bot.settings, "allowFrom")


def _paired(source: Source) -> list[str]:
    return source.store.paired.get(source.bot.account, [])


def _ids(entries: list[str]) -> list[str]:
    found = (re.fullmatch(rf"{_PREFIX}?([0-9]{{1,20}})", entry) for entry in entries)
    return list(dict.fromkeys(match[1] for match in found if match))
