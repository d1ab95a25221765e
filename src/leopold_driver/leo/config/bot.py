"""The `telegram:` section, whose values may come from variables. No message here quotes the token."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from leopold_driver.leo.config import keys
from leopold_driver.leo.config.document import Node
from leopold_driver.leo.config.errors import ConfigError, placed
from leopold_driver.leo.config.values import Config, Telegram

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


def variables_in(node: Node) -> tuple[str, ...]:
    below = [*(node.items or ()), *(value for _, value in node.pairs or ())]
    names = [*_VARIABLE.findall(node.text or ""), *(name for child in below for name in variables_in(child))]
    return tuple(dict.fromkeys(names))


def read_topics(section: Node, path: Path) -> dict[str, int]:
    node = section.get("topics")
    names = keys.entries(node, "telegram.topics", path)
    numbers = keys.read_section(node, dict.fromkeys(names, keys.topic_number), "telegram.topics", path)
    if blank := next((name for name in names if name not in numbers), None):
        raise ConfigError("this topic needs its number, which is 1 or more", path, names[blank][0].line)
    return numbers


def with_telegram(config: Config, section: Node, environment: Mapping[str, str]) -> Config:
    path = config.path
    given = keys.read_section(section, keys.TELEGRAM, "telegram", path)
    problems = []

    def filled(key: str, check: Callable[[str], str], text: str) -> str:
        line = section.get(key).line
        if unset := [name for name in _VARIABLE.findall(text) if not environment.get(name, "").strip()]:
            cause = f"${{{unset[0]}}} is not set, so Telegram is out of reach"
            problems.append(placed(f"{cause}; export it, or add it to {config.env_file}", path, line))
            return ""
        try:
            return text and check(_VARIABLE.sub(lambda found: environment[found[1]].strip(), text))
        except ConfigError as error:
            raise ConfigError(f"{key} in telegram: {error}", path, line) from None

    secret = variables_in(section.get("bot_token"))
    telegram = Telegram(
        bot_token=filled("bot_token", _token, given.get("bot_token", "")),
        chat_id=filled("chat_id", keys.chat, given.get("chat_id", "")),
        group_id=filled("group_id", keys.chat, given.get("group_id", "")) or None,
        topics=read_topics(section, path),
        allow_from=tuple(
            filter(None, (filled("allow_from", keys.user, text) for text in given.get("allow_from", ())))
        ),
        api_url=filled("api_url", _url, given.get("api_url", Telegram.api_url)),
        problem="\n".join(problems) or None,
    )
    config = replace(config, variables=variables_in(section), token_variables=secret)
    has_token, has_chat = "bot_token" in given, "chat_id" in given or "group_id" in given
    if problems or not has_chat:
        config = replace(config, idle_token=telegram.bot_token)
    if has_token and has_chat:
        # With half of its settings, the token or a report could go to the wrong place.
        usable = replace(telegram, bot_token="") if problems else telegram
        return replace(config, telegram=usable, notices=(*config.notices, *problems))
    if has_token or has_chat:
        cause = f"telegram has no {'chat_id' if has_token else 'bot_token'}, so it is off; run `leo setup`"
        return replace(config, notices=(*config.notices, placed(cause, path, section.line)))
    return config


def _token(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9:_.-]+", text):
        raise ConfigError("expected the token as @BotFather gave it, or a variable written as ${NAME}")
    return text


def _url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]\S*", text):
        raise ConfigError("expected an address that starts with http:// or https://")
    return text.rstrip("/")
