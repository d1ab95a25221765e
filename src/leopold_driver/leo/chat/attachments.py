"""Files from a chat, and files for it."""

import hashlib
import re
from collections.abc import Awaitable, Callable
from pathlib import Path, PurePath

import anyio
from pydantic import BaseModel, Field

from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file
from leopold_driver.leo.chat.hub import SOURCE, Hub, in_thread
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.config.redaction import redact, secret_of
from leopold_driver.leo.permissions.audience import Audience, inbox_of
from leopold_driver.leo.tasks.silence import for_person
from leopold_driver.session import OwnTool, Verdict
from leopold_driver.telegram import Address, Attachment, Refused, RetryLater, Unreachable
from leopold_driver.telegram.client import check_upload
from leopold_driver.telegram.values import MAX_DOWNLOAD

PAUSES = (1.0, 5.0, 20.0, 30.0)
_SLOW = "Telegram has not given me that file yet. I will keep trying; /stop gives it up."


def safe_name(name: str) -> str:
    """One short part of a path, with its ending kept, since that tells Read what kind of file it is."""
    plain = PurePath(re.sub(r"[^\w.-]+", "_", name).strip(".") or "file")
    return plain.stem[:40] + plain.suffix[:12]


async def fetch(hub: Hub, entry: Entry, attachment: Attachment, audience: Audience) -> Path:
    if (attachment.size or 0) > MAX_DOWNLOAD:
        raise Refused(f"Telegram gives a bot no file over {MAX_DOWNLOAD >> 20} MB")
    # The number also keeps a file from bearing a name that Claude Code would obey, such as CLAUDE.md.
    path = inbox_of(hub.config, audience) / f"{entry.number}-{safe_name(attachment.name)}"
    content = await _download(hub, entry, attachment.file_id)
    return await in_thread(_keep, path, content)


async def _download(hub: Hub, entry: Entry, file_id: str) -> bytes:
    """Through an outage of any length. Later messages wait, since they are likely about this file."""
    failures = 0
    while True:
        try:
            return await hub.client.download(file_id)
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


class _File(BaseModel):
    path: str = Field(description="Absolute, or from the workspace.")
    caption: str = ""


def send_file_tool(
    hub: Hub,
    address: Address,
    audience: Audience,
    may_read: Callable[[Path], Awaitable[Verdict]],
    turn: Callable[[], int],
) -> OwnTool:
    """`turn` numbers the turn under way, so that one which is taken again does not send a file again."""

    def locate(file: _File) -> Path:
        return (hub.config.workspace / Path(file.path).expanduser()).resolve()

    def queue(file: _File, path: Path) -> None:
        if locate(file) != path:
            raise UsageError(f"{file.path} leads somewhere else now, so it was not sent.")
        if not path.is_file():
            raise UsageError(f"{path} is not a file.")
        check_upload(path.name, path.stat().st_size)
        content = path.read_bytes()
        # The permissions look only at the start of a large file.
        if secret_of(hub.config).encode() in content:
            raise UsageError(f"{path} holds the owner's credentials. No setting allows sending it.")
        key = f"chat:{turn()}:file:{hashlib.sha256(bytes(path) + content).hexdigest()}"
        caption = redact(hub.config, for_person(file.caption))
        hub.outbox.add_file(address, path, caption, source=SOURCE, key=key)

    async def send(file: _File) -> str:
        try:
            path = await in_thread(locate, file)
            verdict = await may_read(path)
            if not verdict.allowed:
                raise UsageError(verdict.reason)
            if audience.is_private and not (await hub.audience(address)).is_private:
                raise UsageError("Others may be able to read this chat now. The owner can ask in private.")
            await hub.patiently(queue, file, path)
        except (OSError, ValueError, RuntimeError) as error:
            raise UsageError(f"That file cannot be read: {error}") from error
        hub.wake_sender()
        return "It is on its way."

    return OwnTool("send_file", "Send a file of up to 50 MB to this Telegram chat.", _File, send)
