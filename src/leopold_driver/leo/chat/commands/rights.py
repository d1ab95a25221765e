"""Who may give a command, and where."""

from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.permissions.audience import audience_of, is_owner

OWNERS_ALONE = "That is for my owner, in a chat that nobody else can read."


def is_owners(hub: Hub, entry: Entry) -> bool:
    sender = entry.event.sender
    return sender is not None and is_owner(hub.config, sender.id)


async def is_owners_in_private(hub: Hub, entry: Entry) -> bool:
    """Whether the owner wrote it, where nobody else can read the answer."""
    if not is_owners(hub, entry):
        return False
    audience = await audience_of(hub.config, entry.address.chat_id, hub.client)
    return audience.is_private
