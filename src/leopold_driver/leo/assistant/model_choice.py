"""Which model a conversation is on, and what the owner is told when that changes."""

from dataclasses import replace

from leopold_driver.leo.assistant.host import Host, in_thread
from leopold_driver.leo.preferences.model import DEFAULT, choose_model, chosen_model
from leopold_driver.session import Reply
from leopold_driver.telegram import Address


async def model_of(host: Host, address: Address) -> str:
    return await in_thread(chosen_model, host.config, address) or host.config.defaults.model


async def change_model(host: Host, address: Address, name: str, which: str = "This conversation") -> str:
    await in_thread(choose_model, host.config, address, name)
    if name == DEFAULT:
        return f"{which} is back on `{host.config.defaults.model}`, as in leo.yaml."
    return f"{which} goes on with `{name}`, until `/model default`. Tasks keep their own models."


async def give_up_model(host: Host, address: Address, name: str, refusal: Reply) -> Reply:
    """For one that the provider does not have, or else every later message would be refused too."""
    # The owner may have corrected it while the turn was under way.
    if await host.patiently(chosen_model, host.config, address) == name:
        await host.patiently(choose_model, host.config, address, DEFAULT)
    model = await model_of(host, address)
    return replace(
        refusal, remedy=f"I cannot use `{name}`, so I am on `{model}` now. Send your message again."
    )
