"""How `tell`, `answer`, `revise` and `accept` reach whoever holds the brief, from the owner alone."""

import os
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress

import anyio
import msgspec
from anyio import to_thread

from leopold_driver.brief import Item
from leopold_driver.driver.control import owner_socket
from leopold_driver.driver.journal.folder import Busy, StateFolder
from leopold_driver.driver.journal.inbox import Message
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import BriefError, LeopoldError, UsageError

_PATIENCE_SECONDS = 120.0
_REQUEST_SECONDS = 2.0
_MOST_BYTES = 200_000
_NOT_THE_OWNER = (
    "Only the owner can steer a run, and this came from an agent's command, a check, or a process that "
    "cannot be traced. Run the command in a terminal of your own, where the drive runs."
)
_NO_ANSWER = (
    "The driver has not answered. It may be starting, ending or suspended. "
    "See whether `leopold log` has your words, and if not, try again."
)


class Told(msgspec.Struct, frozen=True):
    """What became of a message. `number` and `state` are those of guidance and of its item."""

    number: int = 0
    by_driver: bool = False
    state: State | None = None
    refusal: str = ""

    def in_words(self, item: Item | None) -> str:
        whom = f"whoever works on item {item.number}" if item else "every worker"
        logged = f"Logged as your decision D{self.number}. It binds {whom}, the judge and the reviewer."
        if item and self.state in (State.PARKED, State.FAILED):
            return f"{logged} The item is still {self.state}: `leopold answer` opens it again."
        if not self.by_driver:
            return f"{logged} No drive is running, so it is kept for the next."
        return f"{logged} An agent at work hears it before its next request."


def send(folder: StateFolder, message: Message, between_drives: Callable[[], Told]) -> Told:
    if not owner_socket.is_owners(os.getpid()):
        raise UsageError(_NOT_THE_OWNER)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        told = _through_driver(folder, message) or _unless_claimed(folder, between_drives)
        if told and told.refusal:
            raise UsageError(told.refusal)
        if told:
            return told
        if time.monotonic() > deadline:
            raise LeopoldError(_NO_ANSWER)
        time.sleep(0.1)


async def serve(ledger: Ledger, take: Callable[[Message], Awaitable[Told]]) -> None:
    """For as long as the drive runs."""
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(owner_socket.listening(ledger.folder))
        except OSError as error:
            ledger.notice(f"This drive cannot be told or answered, since its folder takes no socket: {error}")
            return
        listener.setblocking(False)
        while True:
            await anyio.wait_readable(listener)
            try:
                connection, _ = listener.accept()
            except (BlockingIOError, ConnectionError):
                continue
            with connection:
                await _serve_one(connection, ledger, take)


async def _serve_one(
    connection: socket.socket, ledger: Ledger, take: Callable[[Message], Awaitable[Told]]
) -> None:
    try:
        message = await to_thread.run_sync(_owners_message, connection, abandon_on_cancel=True)
    except (OSError, msgspec.DecodeError):
        return
    told = Told(refusal=_NOT_THE_OWNER)
    if message:
        try:
            told = await take(message)
        except (UsageError, BriefError) as refusal:
            told = Told(refusal=str(refusal))
    else:
        ledger.notice("A message was refused, since the process that sent it is not known to be yours.")
    with suppress(OSError):
        connection.sendall(msgspec.json.encode(told))


def _owners_message(connection: socket.socket) -> Message | None:
    connection.settimeout(_REQUEST_SECONDS)
    is_owners = owner_socket.is_owners(owner_socket.peer_of(connection))
    sent = _read_all(connection)
    return msgspec.json.decode(sent, type=Message) if is_owners else None


def _through_driver(folder: StateFolder, message: Message) -> Told | None:
    """None if no driver listens, or it ended before it answered."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_PATIENCE_SECONDS)
        try:
            owner_socket.connect(connection, folder)
            connection.sendall(msgspec.json.encode(message))
            connection.shutdown(socket.SHUT_WR)
            return msgspec.json.decode(_read_all(connection), type=Told)
        except (OSError, msgspec.DecodeError):
            return None


def _unless_claimed(folder: StateFolder, between_drives: Callable[[], Told]) -> Told | None:
    """None if another command has the brief."""
    if folder.is_claimed():
        return None
    try:
        return between_drives()
    except Busy:
        if folder.is_claimed():
            return None
        raise


def _read_all(connection: socket.socket) -> bytes:
    with connection.makefile("rb") as stream:
        return stream.read(_MOST_BYTES)
