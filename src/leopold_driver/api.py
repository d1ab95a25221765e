"""The public way into a session, with the gate in place."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from pydantic import BaseModel

from leopold_driver.errors import UsageError
from leopold_driver.gate import UNATTENDED_DISALLOWED_TOOLS, Gate
from leopold_driver.gate.environment import SHELL_ENVIRONMENT
from leopold_driver.processes import Confinement
from leopold_driver.session import Policy, Session, SessionOptions, start_session


def open_session(
    *,
    cwd: str | Path,
    gate: Policy | None = None,
    model: str | None = None,
    resume: str | None = None,
    reply_type: type[BaseModel] | None = None,
    budget_usd: float | None = None,
) -> AbstractAsyncContextManager[Session]:
    """A conversation with Claude Code in `cwd`. Every tool call goes to `gate`, by default `Gate(cwd)`."""
    folder = Path(cwd).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Create it, or give another as cwd.")
    options = SessionOptions(
        cwd=folder,
        policy=Gate(folder) if gate is None else gate,
        model=model,
        resume=resume,
        reply_type=reply_type,
        budget_usd=budget_usd,
        disallowed_tools=tuple(UNATTENDED_DISALLOWED_TOOLS),
        confinement=Confinement(env=SHELL_ENVIRONMENT),
    )
    return start_session(options)
