"""The public way into a session, with the gate in place."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from pydantic import BaseModel

from leopold_driver.errors import UsageError
from leopold_driver.gate import UNATTENDED_DISALLOWED_TOOLS, Gate
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.environment import SHELL_ENVIRONMENT
from leopold_driver.gate.hiding import for_claude
from leopold_driver.processes import Confinement
from leopold_driver.session import Policy, Session, SessionOptions, start_session
from leopold_driver.session.login import Wanted


def open_session(
    *,
    cwd: str | Path,
    gate: Policy | None = None,
    model: str | None = None,
    resume: str | None = None,
    reply_type: type[BaseModel] | None = None,
    budget_usd: float | None = None,
    login: Wanted = "auto",
    credentials: str | Sequence[str] = "hide",
) -> AbstractAsyncContextManager[Session]:
    """A conversation with Claude Code in `cwd`. Every tool call goes to `gate`, by default `Gate(cwd)`."""
    folder = Path(cwd).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Create it, or give another as cwd.")
    if isinstance(credentials, str):
        credentials = [name.strip() for name in credentials.split(",")]
    hidden = Credentials.find(credentials, workspace=folder)
    options = SessionOptions(
        cwd=folder,
        policy=Gate(folder, credentials=credentials) if gate is None else gate,
        login=login,
        model=model,
        resume=resume,
        reply_type=reply_type,
        budget_usd=budget_usd,
        disallowed_tools=tuple(UNATTENDED_DISALLOWED_TOOLS),
        confinement=for_claude(Confinement(env=SHELL_ENVIRONMENT), hidden, folder),
    )
    return start_session(options)
