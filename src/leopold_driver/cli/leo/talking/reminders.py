"""Where a reminder that is set in a terminal arrives, since the terminal will be gone by then."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from leopold_driver.leo.assistant.host import Host, in_thread
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.audience import Audience, owner_of
from leopold_driver.leo.reminders import AskOwner, reminder_tools
from leopold_driver.leo.reminders.new_reminder import NewReminder
from leopold_driver.leo.service.status import ChatStatus
from leopold_driver.leo.setup.wording import is_scheduled
from leopold_driver.session import OwnTool
from leopold_driver.telegram import Address


def tools(
    host: Host, audience: Audience, ask_owner: AskOwner, say: Callable[[str], Awaitable[None]]
) -> list[OwnTool]:
    async def add(tool: OwnTool, new: NewReminder) -> str:
        confirmation = await tool.run(new)
        where = await in_thread(where_it_arrives, host.config)
        await say(where)
        return f"{confirmation} The owner has been shown this: {where}"

    found = reminder_tools(host.load, Address(owner_of(host.config) or ""), audience, ask_owner)
    for index, tool in enumerate(found):
        if tool.input_type is NewReminder:
            found[index] = replace(tool, run=partial(add, tool))
    return found


def where_it_arrives(config: Config) -> str:
    if config.telegram is None:
        where = "Without Telegram nothing will alert you: once due, it is only kept, for `leo search`."
    elif config.telegram.problem:
        where = "The reminder is for Telegram, which is out of reach for now; `leo doctor` says why."
    elif owner_of(config):
        where = "The reminder will come in your Telegram chat."
    else:
        where = (
            f"The reminder will come in Telegram chat {config.telegram.home_chat}, where others may read it."
        )
    if is_scheduled(config) or ChatStatus.read(config).running:
        return where
    return f"{where} It will not run at all until `leo cron install`."
