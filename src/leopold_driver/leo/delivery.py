"""From Leo to the owner's Telegram, always by way of the outbox."""

from dataclasses import replace

from leopold_driver.errors import UsageError
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.errors import ConfigError
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import MADE_IN_CHAT, Config, Task, Telegram
from leopold_driver.telegram import Address, BotClient, Delivery, Outbox


def require_bot(config: Config) -> Telegram:
    if config.telegram is None:
        raise UsageError(f"{config.path}: the chat needs a bot's token and your chat's id. Run `leo setup`.")
    if config.telegram.problem:
        raise UsageError(config.telegram.problem)
    return config.telegram


def client_for(config: Config) -> BotClient:
    bot = require_bot(config)
    return client_with(config, bot.bot_token, bot.api_url)


def client_with(config: Config, token: str, api_url: str | None) -> BotClient:
    """A client for a bot that leo.yaml may not name yet. It uses the proxy in state/env, as cron has none."""
    try:
        saved = read_env(config)
    except ConfigError:
        # The news that the file is broken has to get out too.
        saved = {}
    return BotClient(token, api_url, saved)


def address_of(telegram: Telegram, task: Task) -> Address:
    if task.chat_id:
        return Address(task.chat_id, task.topic_id)
    # One that was set before there was a bot was meant for the owner alone.
    if task.name.startswith(MADE_IN_CHAT) and task.topic_id is None:
        return Address(telegram.owners_chat)
    return Address(telegram.home_chat, task.topic_id)


def home_address(config: Config, topic: str | None) -> Address:
    telegram = config.telegram
    if telegram is None:
        raise UsageError(f"{config.path}: there is no `telegram` section to send with. Run `leo setup`.")
    if not telegram.home_chat:
        raise UsageError(telegram.problem)
    if topic is not None and topic not in telegram.topics:
        known = ", ".join(telegram.topics) or "none"
        raise UsageError(f'{config.path}: there is no topic "{topic}". `telegram.topics` has: {known}.')
    return Address(telegram.home_chat, None if topic is None else telegram.topics[topic])


def queue(config: Config, address: Address, text: str, *, source: str, key: str | None = None) -> int:
    if not address.chat_id:
        raise UsageError(config.telegram and config.telegram.problem)
    return Outbox(config.database).add(address, redact(config, text), source=source, key=key)


def can_flush(config: Config) -> bool:
    return bool(config.telegram and not config.telegram.problem and Outbox(config.database).has_due())


async def flush_outbox(config: Config) -> None:
    """Send what is due. Whatever Telegram does not take now is left for a later flush."""
    if can_flush(config):
        async with client_for(config) as client:
            await Outbox(config.database).flush(client)


async def deliver(config: Config, message: int) -> Delivery:
    await flush_outbox(config)
    sent = Outbox(config.database).delivery(message)
    problem = config.telegram and config.telegram.problem
    return replace(sent, detail=problem) if problem and sent.state == "waiting" else sent


async def send_now(config: Config, text: str, *, topic: str | None = None) -> Delivery:
    address = home_address(config, topic)
    if not text.strip():
        raise UsageError("There is nothing to send: the text is blank.")
    return await deliver(config, queue(config, address, text, source="notify"))


def in_words(delivery: Delivery) -> str:
    """Nothing, if it was delivered."""
    cause = f" ({delivery.detail.rstrip('.')})" if delivery.detail else ""
    return {
        "delivered": "",
        "waiting": f"Not delivered yet{cause}. It waits in the outbox for the next tick.",
        "refused": f"Not delivered{cause}. Run `leo doctor`.",
    }[delivery.state]
