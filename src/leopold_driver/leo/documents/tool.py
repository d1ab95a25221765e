"""The agent's `read_document` tool."""

import json
import math
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import anyio
from pydantic import Field

from leopold_driver.errors import UsageError
from leopold_driver.leo.agent import Agent
from leopold_driver.leo.documents import child
from leopold_driver.leo.documents.request import Request
from leopold_driver.processes.errand import run_errand
from leopold_driver.session import Denied, OwnTool, Verdict
from leopold_driver.session.tool_input import ToolInput
from leopold_driver.text import duration

DEADLINE_SECONDS = 60.0
_PARTING_SECONDS = 5.0
_DESCRIPTION = (
    "Read a Word file (.docx), a spreadsheet (.xlsx) or a PDF of any length, as text. Use it where Read "
    "refuses a file as binary, too long or needing poppler. A long document comes a piece at a time, and "
    "the result says how to get the next."
)


class _Document(ToolInput):
    path: str = Field(description="Absolute, or from the workspace.")
    pages: str | int = Field("", description='Of a PDF: "3", "3-10" or "3-". By default, from the first.')
    sheet: str = Field("", description="A sheet's name. By default the first; every result lists them all.")
    rows: str | int = Field("", description='Of that sheet: "1-50" or "200-". By default, from the first.')
    part: int = Field(1, ge=1, description="Of a long Word file, or of one very long page or row.")


def read_document_tool(workspace: Path, may_read: Callable[[Path], Awaitable[Verdict]]) -> OwnTool:
    """`may_read` rules as it would on a call of Read."""

    def locate(document: _Document) -> Path:
        return (workspace / Path(document.path).expanduser()).resolve()

    def open_file(document: _Document, path: Path) -> BinaryIO:
        # The owner may have taken minutes to allow it.
        if locate(document) != path:
            raise UsageError(f"{document.path} leads somewhere else now, so it was not read.")
        if not path.is_file():
            raise UsageError(f"{path} is not a file.")
        return path.open("rb")

    async def read(document: _Document) -> str:
        try:
            path = await run_errand(lambda: locate(document))
            verdict = await may_read(path)
            if not verdict.allowed:
                raise UsageError(verdict.reason)
            request = Request(
                path.name, str(document.pages), document.sheet, str(document.rows), document.part
            )
            with await run_errand(lambda: open_file(document, path)) as file:
                return await _parse_in_child(file, request)
        except (OSError, ValueError, RuntimeError) as error:
            raise UsageError(f"That file cannot be read: {error}") from error

    return OwnTool("read_document", _DESCRIPTION, _Document, read)


def tool_for_task(agent: Agent, on_denial: Callable[[Denied], None]) -> OwnTool:
    """Nobody is there to ask. A denial is passed on, since silence after one is not good news."""

    async def may_read(path: Path) -> Verdict:
        fields = {"file_path": str(path)}
        verdict = await run_errand(lambda: agent.permissions.check("Read", fields))
        if not verdict.allowed:
            on_denial(Denied("Read", fields, verdict.reason))
        return verdict

    return read_document_tool(Path(agent.options.cwd), may_read)


async def _parse_in_child(file: BinaryIO, request: Request) -> str:
    # Without -P, a file that the agent wrote in the current folder could be imported as a library.
    program = [sys.executable, "-P", "-m", child.__name__]
    arguments = [json.dumps(asdict(request)), str(math.ceil(DEADLINE_SECONDS) + 5)]
    with TemporaryFile() as output:
        status = await _run([*program, *arguments], file, output)
        output.seek(0)
        text = output.read().decode(errors="replace")
    if status is None:
        raise UsageError(
            f"Reading it took over {duration(DEADLINE_SECONDS)}, so it is very large or damaged. "
            "Try fewer pages or rows, or ask for the part that matters as a smaller file."
        )
    if status == child.REFUSED:
        raise UsageError(text)
    if status:
        raise UsageError(f"The reader crashed on it, with status {status}. It may be damaged, or too large.")
    return text


async def _run(command: Sequence[str], stdin: BinaryIO, stdout: IO[bytes]) -> int | None:
    """The exit status, or None at the deadline."""
    # A start that is cancelled halfway leaves a process that nobody holds.
    with anyio.CancelScope(shield=True):
        process = await anyio.open_process(command, stdin=stdin, stdout=stdout, stderr=DEVNULL)
    try:
        with anyio.move_on_after(DEADLINE_SECONDS):
            return await process.wait()
        return None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        with anyio.move_on_after(_PARTING_SECONDS, shield=True):
            await process.aclose()
