"""A task's `precheck` and `command`: the owner's own shell commands, which no gate rules on."""

import tempfile

from leopold_driver.check_output import plain
from leopold_driver.errors import LeopoldError
from leopold_driver.leo.agent import STARTED_BY_LEO
from leopold_driver.leo.config.env import agent_environment
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.processes import Confinement, run_command
from leopold_driver.text import duration

_MOST_ERROR_BYTES = 1 << 16
_SHOWN_CHARACTERS = 1500


async def output_of(config: Config, task: Task, key: str, command: str) -> str:
    """What it prints on stdout. If it fails, the error names `key`, its setting in leo.yaml."""
    saved, unset = agent_environment(config)
    seconds = task.settings.timeout
    with tempfile.NamedTemporaryFile() as stderr:
        # A warning is not news, so stderr is kept apart.
        wrapper = ("/bin/sh", "-c", 'exec "$@" 2>"$0"', stderr.name)
        confinement = Confinement(wrapper, env=saved | {STARTED_BY_LEO: "1"}, unset=unset)
        result = await run_command(command, cwd=task.workspace, timeout=seconds, confinement=confinement)
        complaint = plain(stderr.read(_MOST_ERROR_BYTES).decode(errors="replace"))
    if result.passed:
        return redact(config, result.output).rstrip().lstrip("\n")
    why = f"Its `{key}` exited with status {result.exit_code}. Mend it in {config.path}."
    if result.timed_out:
        why = f"Its `{key}` had not ended after {duration(seconds)}. Mend it, or raise `timeout`."
    printed = redact(config, f"{result.output.strip()}\n{complaint}").strip()
    if result.exit_code == 1 and not printed:
        printed = "If that only means that nothing was found, end the command with `|| true`."
    raise LeopoldError(f"{why}\n{printed[-_SHOWN_CHARACTERS:]}".strip())
