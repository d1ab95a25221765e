"""The Telegram step: the token, the owner's chat, a forum group's topics, and a test message."""

import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from string import Template
from typing import TypeVar

from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.document import parse, read_source
from leopold_driver.leo.config.edit import set_values
from leopold_driver.leo.config.env import read_env, save_env
from leopold_driver.leo.delivery import client_with, in_words, send_now
from leopold_driver.leo.setup.answers import TOKEN_VARIABLE, Answers, parse_token, parse_topic
from leopold_driver.leo.setup.pairing import NoCode, new_code, wait_for_code
from leopold_driver.leo.setup.questions import Questions
from leopold_driver.leo.setup.starters import topic_for
from leopold_driver.leo.setup.wording import shown
from leopold_driver.telegram import BadToken, BotClient, Conflict, Identity, TelegramError
from leopold_driver.telegram.values import GENERAL_TOPIC
from leopold_driver.text import one_line

T = TypeVar("T")


@dataclass(frozen=True)
class _Section:
    """The `telegram:` section as it stands, which after an interrupted set-up is too little to load."""

    config: Config

    def written(self, key: str) -> str:
        return parse(read_source(self.config.path), self.config.path).get("telegram").get(key).text or ""

    def value(self, key: str) -> str:
        try:
            return Template(self.written(key)).substitute(read_env(self.config) | dict(os.environ))
        except (KeyError, ValueError):
            return ""

    def save(self, key: str, value: str) -> None:
        """An owner who keeps a value in a variable goes on doing so, unless their shell would override it."""
        if value == self.value(key):
            return
        variable = re.fullmatch(r"\$\{(\w+)\}", self.written(key))
        if variable and not os.environ.get(variable[1]):
            save_env(self.config, {variable[1]: value})
        else:
            set_values(self.config.path, {f"telegram.{key}": value})


async def connect_telegram(questions: Questions, given: Answers, config: Config) -> None:
    section = _Section(config)
    token = section.value("bot_token") or os.environ.get(TOKEN_VARIABLE, "")
    connected = config.telegram is not None and not config.telegram.problem
    question = "Telegram is connected. Change its bot, chat or topics?" if connected else "Connect Telegram?"
    default = not connected and (questions.asking or bool(token))
    if not await questions.confirm(question, given.about_telegram or given.telegram, default=default):
        return
    api_url = given.api_url or section.value("api_url") or None
    if not (checked := await _token(questions, config, given.bot_token, token, api_url)):
        return
    token, bot = checked
    if api_url:
        section.save("api_url", api_url)
    section.save("bot_token", token)
    questions.tell(f"The token is that of `@{bot.username}`.")
    if given.token_file and given.token_file.is_file():
        questions.tell(f"It is saved now. Delete `{shown(given.token_file)}`, so that no copy lies about.")
    async with client_with(config, token, api_url) as client:
        finder = _Finder(questions, client, bot, given.wait)
        if chat := given.chat_id or await finder.owner(section.value("chat_id")):
            section.save("chat_id", chat)
            await _group(finder, given, section)


async def _token(
    questions: Questions, config: Config, given: str | None, known: str, api_url: str | None
) -> tuple[str, Identity] | None:
    async def check() -> tuple[str, Identity] | None:
        nonlocal given, known
        if not (given or known or questions.asking):
            raise UsageError(f"There is no bot token. Set {TOKEN_VARIABLE}, or give --bot-token-file.")
        source = f"in {TOKEN_VARIABLE}" if known == os.environ.get(TOKEN_VARIABLE) else "that is saved"
        enter = f"Enter takes the one {source}." if known else "Enter skips Telegram."
        question = f"The bot's token? Send /newbot to @BotFather for one. {enter}"
        token = await questions.text(
            question, given, known, lambda text: text and parse_token(text), secret=True
        )
        if not token:
            return None
        given = token
        try:
            async with client_with(config, token, api_url) as client:
                return token, await client.me()
        except BadToken:
            given, known = None, ""
            raise

    return await _until_it_works(questions, check)


@dataclass(frozen=True)
class _Finder:
    questions: Questions
    client: BotClient
    bot: Identity
    seconds: float

    async def owner(self, known: str) -> str | None:
        if known and await self.questions.confirm(f"Keep chat {known} as yours?", None, default=True):
            return known
        return await _until_it_works(self.questions, self._owner) or known

    async def _owner(self) -> str:
        code = new_code()
        self.questions.tell(
            f"Send `{code}` to `@{self.bot.username}` in private, or open this link and press Start:\n\n"
            f"`https://t.me/{self.bot.username}?start={code}`\n\nWaiting for the code…"
        )
        message = await wait_for_code(self.client, code, private=True, seconds=self.seconds)
        name = one_line(message.sender.name if message.sender else "", 60).replace("`", "'")
        self.questions.tell(f"Found you: `{name}`, in chat {message.address.chat_id}.")
        return message.address.chat_id

    async def topic(self, name: str, group: str) -> tuple[str, int]:
        code = new_code()
        # In privacy mode a command with the bot's name is the one message that is sure to reach it.
        self.questions.tell(
            f"Inside the topic for `{name}`, send:\n\n"
            f"`/topic@{self.bot.username} {code}`\n\nWaiting for the code…"
        )
        address = (await wait_for_code(self.client, code, private=False, seconds=self.seconds)).address
        if group and address.chat_id != group:
            raise NoCode(f"the code came from group {address.chat_id}, but the topics are in {group}")
        where = f"topic {address.thread_id}" if address.thread_id else "the General topic"
        self.questions.tell(f"`{name}` is {where} of group {address.chat_id}.")
        return address.chat_id, address.thread_id or GENERAL_TOPIC


async def _group(finder: _Finder, given: Answers, section: _Section) -> None:
    questions = finder.questions
    if given.group_id:
        section.save("group_id", given.group_id)

    async def add(name: str, number: int | None) -> None:
        group = section.value("group_id")
        if number is None:
            if not (found := await _until_it_works(questions, partial(finder.topic, name, group))):
                return
            group, number = found
            section.save("group_id", group)
        set_values(section.config.path, {f"telegram.topics.{name}": number})

    for topic in given.topics:
        await add(*parse_topic(topic))
    grouped = bool(section.value("group_id"))
    question = "Add or change topics?" if grouped else "Should tasks report to a group with topics instead?"
    if given.topics or not await questions.confirm(question, None, default=False):
        return
    if not grouped:
        questions.tell(
            f"Make a group, turn on Topics in its settings, and add `@{finder.bot.username}` to it."
        )
    question = "A name for a topic, such as alerts? Enter goes on."
    while asked := await questions.text(question, None, "", lambda text: parse_topic(text) if text else None):
        await add(*asked)


async def send_test(questions: Questions, given: Answers, config: Config) -> None:
    if not given.test_message and (config.telegram is None or given.telegram is False):
        return
    if await questions.confirm("Send a test message?", given.test_message, default=True):
        text = f"This is {config.name}. Set-up worked: my reports will arrive here."
        if trouble := in_words(await send_now(config, text, topic=topic_for(config, "heartbeat"))):
            raise LeopoldError(trouble)
        questions.tell("Telegram took the test message.")


async def _until_it_works(questions: Questions, attempt: Callable[[], Awaitable[T]]) -> T | None:
    """None if the person chose to skip it."""
    while True:
        try:
            return await attempt()
        except TelegramError as error:
            if not questions.asking:
                raise LeopoldError(_with_remedy(error)) from None
            questions.tell(_with_remedy(error))
        if not await questions.confirm("Try again? No skips it.", None, default=True):
            return None


def _with_remedy(error: TelegramError) -> str:
    match error:
        case BadToken():
            return "Telegram does not accept that token. Send /token to @BotFather to see it again."
        case Conflict() if "webhook" in str(error):
            remedy = "Remove the webhook (the Bot API's deleteWebhook), make a new bot, or give --chat-id."
        case Conflict():
            remedy = "Stop the other program, such as a Leo or OpenClaw that is running, or give --chat-id."
        case NoCode():
            remedy = "Check where you sent it; a bot hears a group only once it is a member."
        case _:
            remedy = "Check the network, and --api-url if you use one."
    return f"{str(error)[0].upper()}{str(error)[1:]}. {remedy}"
