"""Where Claude Code is, found without importing the SDK."""

import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path


def find_binary() -> str:
    """The Claude Code in the SDK's wheel; on a platform whose wheel has none, the installed one."""
    sdk = find_spec("claude_agent_sdk")
    bundled = Path(sdk.origin).with_name("_bundled") / "claude" if sdk and sdk.origin else None
    return str(bundled) if bundled and bundled.is_file() else shutil.which("claude") or "claude"


def claude_command() -> str:
    """What the user should type. Installing Leopold puts no `claude` on their PATH."""
    return "claude" if shutil.which("claude") else shlex.quote(find_binary())
