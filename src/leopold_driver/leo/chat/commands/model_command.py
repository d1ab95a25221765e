"""/model, and its buttons."""

from leopold_driver.errors import UsageError
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.assistant.model_choice import change_model, model_of
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.permissions.audience import owner_of
from leopold_driver.leo.preferences.model import USUAL, model_named
from leopold_driver.telegram import Address, Button
from leopold_driver.telegram.values import MAX_BUTTON_DATA

BUTTON_PREFIX = "model:"
_HOW = "Press one, or write `/model NAME`. `/model default` goes back to the one in leo.yaml."


async def carry_out(hub: Hub, entry: Entry, words: str, *, is_private: bool) -> None:
    """The sender is the owner."""
    address, name = entry.address, ""
    if words:
        try:
            name = await in_thread(model_named, hub.config, words)
        except UsageError as error:
            await hub.answer([entry], f"{error} Nothing has changed.")
            return
    if not is_private:
        await _ask_in_private(hub, entry, name)
    elif name:
        await hub.answer([entry], await change_model(hub, address, name))
    else:
        text = f"This conversation is on `{await model_of(hub, address)}`. {_HOW}"
        await hub.answer([entry], text, buttons=[_button(address, usual) for usual in USUAL])


async def press(hub: Hub, here: Address, data: str) -> str:
    """What to say to the owner, who pressed it where nobody else can read."""
    chat_id, topic, words = data.removeprefix(BUTTON_PREFIX).split(" ")
    address = Address(chat_id, int(topic) or None)
    name = await in_thread(model_named, hub.config, words)
    is_here = (chat_id, address.topic) == (here.chat_id, here.topic)
    which = "This conversation" if is_here else f"The conversation in {_in_words(address)}"
    return await change_model(hub, address, name, which)


async def _ask_in_private(hub: Hub, entry: Entry, name: str) -> None:
    address, owner = entry.address, owner_of(hub.config)
    assert owner
    if len(_data(address, name)) > MAX_BUTTON_DATA:
        await hub.answer([entry], "That name is too long for a button, which it takes where others can read.")
        return
    buttons = [_button(address, each) for each in ([name] if name else USUAL)]
    model = await model_of(hub, address)
    text = f"The conversation in {_in_words(address)}, which others can read, is on `{model}`. Change it?"
    await hub.say(Address(owner), text, buttons=buttons, key=f"chat:{entry.number}:model")
    await hub.answer([entry], "Others can read here, so I have sent you the buttons in your own chat.")


def _button(address: Address, name: str) -> Button:
    return Button(name, _data(address, name))


def _data(address: Address, name: str) -> str:
    return f"{BUTTON_PREFIX}{address.chat_id} {address.topic or 0} {name}"


def _in_words(address: Address) -> str:
    if address.topic:
        return f"topic {address.topic} of chat {address.chat_id}"
    return f"chat {address.chat_id}"
