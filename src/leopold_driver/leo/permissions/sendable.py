"""The checks that a file passes before the agent sends it, from a chat or from a task."""

import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from pydantic import BaseModel, Field

from leopold_driver.errors import UsageError
from leopold_driver.leo.config.redaction import redact, secret_of
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.tasks.silence import for_person
from leopold_driver.session import Verdict
from leopold_driver.telegram import Address, Outbox
from leopold_driver.telegram.client import check_upload


class FileToSend(BaseModel):
    path: str = Field(description="Absolute, or from the workspace.")
    caption: str = ""


@dataclass(frozen=True)
class Sendable:
    path: Path
    caption: str
    content: bytes = field(repr=False)
    """What was checked. The file may have changed since."""

    def queue(self, outbox: Outbox, address: Address, *, source: str, key: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, self.path.name)
            copy.write_bytes(self.content)
            outbox.add_file(address, copy, self.caption, source=source, key=key)


async def sendable(
    config: Config, workspace: Path, file: FileToSend, may_read: Callable[[Path], Awaitable[Verdict]]
) -> Sendable:
    """Or an error that tells the agent why not."""
    try:
        path = await anyio.to_thread.run_sync(_locate, workspace, file)
        verdict = await may_read(path)
        if not verdict.allowed:
            raise UsageError(verdict.reason)
        return await anyio.to_thread.run_sync(_read, config, workspace, file, path)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"That file cannot be read: {error}") from error


def _locate(workspace: Path, file: FileToSend) -> Path:
    return (workspace / Path(file.path).expanduser()).resolve()


def _read(config: Config, workspace: Path, file: FileToSend, path: Path) -> Sendable:
    if _locate(workspace, file) != path:
        raise UsageError(f"{file.path} leads somewhere else now, so it was not sent.")
    if not path.is_file():
        raise UsageError(f"{path} is not a file.")
    check_upload(path.name, path.stat().st_size)
    content = path.read_bytes()
    secret = secret_of(config).encode()
    # The permissions look only at the start of a large file.
    if secret and secret in content:
        raise UsageError(f"{path} holds the owner's credentials. No setting allows sending it.")
    return Sendable(path, redact(config, for_person(file.caption)), content)
