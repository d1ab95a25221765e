"""Whether a message in a group is meant for Leo."""

import re
from collections.abc import Collection

from leopold_driver.leo.chat.commands.parsing import command_in
from leopold_driver.leo.chat.incoming.backlog import may_be_cut
from leopold_driver.telegram import Identity, Message

_SEQUEL_SECONDS = 3
_GREETING = r"(?:hey|hi|hello|ok|okay|thanks|thank you|please|good (?:morning|evening|night))"
# "Leo can book it" and "Leo is wrong" are about Leo, so a verb counts only where it cannot be that.
_REQUEST = (
    r"(?:what|when|where|who|why|how|which|please|tell|remind|find|show|give|help|check|look|add|make"
    r"|(?:can|could|would|will|do|did|are|have) (?:you|we)|(?:is|was|does) (?:it|that|this|there))\b"
)
_SENTENCE_START = r"(?:^|[.!?。！？])[^\w\n\"“'‘>]{0,8}"
_CALLS = (
    rf"{_SENTENCE_START}NAME(?: ?[,:!?，：、！？…]| [-–—] |\.* *$| {_REQUEST})",
    rf"{_SENTENCE_START}{_GREETING},? NAME(?![\w'’])",
    r"[,，] ?NAME(?: ?[,!?，！？]|\.* *$)",
)


def is_addressed(message: Message, me: Identity, name: str, commands: Collection[str]) -> bool:
    """Whether it is one of the bot's commands, a reply to the bot, a mention of it, or calls it by name."""
    if message.forwarded_from:
        return False
    command = command_in(message)
    if command and (command.bot or command.name in commands):
        return command.bot.lower() in ("", me.username.lower())
    if message.reply_to and message.reply_to.sender and message.reply_to.sender.id == me.id:
        return True
    if re.search(rf"(?<![A-Za-z0-9_])@{re.escape(me.username)}(?![A-Za-z0-9_])", message.text, re.IGNORECASE):
        return True
    return any(_calls(message.text, each) for each in (name, me.name) if each)


def _calls(text: str, name: str) -> bool:
    patterns = (call.replace("NAME", re.escape(name)) for call in _CALLS)
    return any(re.search(pattern, text, re.IGNORECASE | re.MULTILINE) for pattern in patterns)


def is_sequel(before: Message, after: Message) -> bool:
    """Whether one person sent both at once: an album, a long paste, or a comment and what it forwards."""
    if before.album and before.album == after.album:
        return True
    if after.time - before.time > _SEQUEL_SECONDS:
        return False
    return bool(after.forwarded_from) or (may_be_cut(before) and after.kind == "text")


def could_be_answer(message: Message) -> bool:
    """Of a message that does not address Leo: whether it is not plainly for someone else either."""
    return not (message.reply_to or message.forwarded_from or message.text.startswith(("@", "/")))


def ends_in_question(reply: str) -> bool:
    return bool(re.search(r"[?？؟]\W*\Z", reply[-20:]))
