"""/status."""

import time

from leopold_driver.leo.assistant import overviews
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.assistant.model_choice import model_of
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.hub import TASKS_WAIT, Hub
from leopold_driver.leo.chat.upkeep.undelivered import turned_away
from leopold_driver.leo.config import Config
from leopold_driver.leo.drives.wording import literal
from leopold_driver.leo.spending import Allowance
from leopold_driver.leo.tasks import health
from leopold_driver.text import cost_in_words, counted, duration


def in_brief(conversation: Conversation) -> str:
    """For those who may not know the owner's affairs."""
    return "\n".join([f"**{conversation.state}**", *_queued(conversation)])


async def in_full(hub: Hub, conversation: Conversation) -> str:
    config, allowance = hub.config, Allowance(hub.config)
    memory = await in_thread(hub.ledger.memory, conversation.address)
    unsent = [queued for queued in await in_thread(hub.outbox.undelivered) if queued.state == "waiting"]
    away = await in_thread(turned_away, config)
    cost = cost_in_words(memory.cost_usd, is_estimate=await in_thread(lambda: allowance.is_estimate))
    refusal = await in_thread(allowance.refusal)
    model = await model_of(hub, conversation.address)
    lines = [
        f"**{conversation.state}**",
        f"- This conversation has cost {cost}, on `{model}`.",
        refusal and f"- {refusal}",
        *(f"- Running `{name}`, which /stop ends." for name in conversation.runs.values()),
        *_queued(conversation),
        unsent and f"- Not yet delivered: {counted(len(unsent), 'message')}.",
        away.forbidden and f"- Of those, for a chat where I may not write: {len(away.forbidden)}.",
        away.refused and f"- Refused by Telegram in the last week: {counted(len(away.refused), 'message')}.",
        hub.config_fault and f"- {TASKS_WAIT}",
        f"- Enabled: {counted(sum(task.enabled for task in config.tasks.values()), 'task')}.",
        *await in_thread(_troubles, config),
        *overviews.broken_tasks(config),
        f"- Up for {duration(time.time() - hub.started)}.",
    ]
    return "\n".join(map(str, filter(None, lines)))


def _queued(conversation: Conversation) -> list[str]:
    if not conversation.waiting:
        return []
    return [f"- Queued here: {counted(conversation.waiting, 'message')}."]


def _troubles(config: Config) -> list[str]:
    troubles = {
        task.name: health.trouble(config, task.name) for task in config.tasks.values() if task.enabled
    }
    return [f"- `{name}` is {literal(trouble)}" for name, trouble in troubles.items() if trouble]
