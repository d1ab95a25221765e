"""Files from a chat."""

import re
from pathlib import Path, PurePath

import anyio

from leopold_driver.files import replace_file
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.permissions.audience import Audience, inbox_of
from leopold_driver.telegram import Attachment, Refused, RetryLater, Unreachable
from leopold_driver.telegram.values import MAX_DOWNLOAD

PAUSES = (1.0, 5.0, 20.0, 30.0)
_SLOW = "Telegram has not given me that file yet. I will keep trying; /stop gives it up."


def safe_name(name: str) -> str:
    """One short part of a path, with its ending kept, since that tells Read what kind of file it is."""
    plain = PurePath(re.sub(r"[^\w.-]+", "_", name).strip(".") or "file")
    return plain.stem[:40] + plain.suffix[:12]


async def fetch(hub: Hub, entry: Entry, attachment: Attachment, audience: Audience) -> Path:
    # The number also keeps a file from bearing a name that Claude Code would obey, such as CLAUDE.md.
    path = inbox_of(hub.config, audience) / f"{entry.number}-{safe_name(attachment.name)}"
    content = await download(hub, entry, attachment)
    return await in_thread(_keep, path, content)


async def download(hub: Hub, entry: Entry, attachment: Attachment) -> bytes:
    """Through an outage of any length. Later messages wait, since they are likely about this file."""
    if (attachment.size or 0) > MAX_DOWNLOAD:
        raise Refused(f"Telegram gives a bot no file over {MAX_DOWNLOAD >> 20} MB")
    failures = 0
    while True:
        try:
            return await hub.client.download(attachment.file_id)
        except (Unreachable, RetryLater) as error:
            pause = PAUSES[min(failures, len(PAUSES) - 1)]
            failures += 1
            if failures == len(PAUSES):
                await hub.say(entry.address, _SLOW, key=f"chat:{entry.number}:slow")
            await anyio.sleep(error.seconds if isinstance(error, RetryLater) else pause)


def _keep(path: Path, content: bytes) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Numbers start again with a new database, and an earlier file must not be written over.
    while path.is_symlink() or (path.exists() and path.read_bytes() != content):
        path = path.with_name(f"0{path.name}")
    replace_file(path, content, mode=0o600)
    return path
