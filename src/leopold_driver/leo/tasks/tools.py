"""The tools of a task's agent. They only take note, so a try that fails leaves nothing behind."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio

from leopold_driver.errors import UsageError
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.permissions.audience import Audience, audience_for_task
from leopold_driver.leo.permissions.policy import Permissions
from leopold_driver.leo.permissions.rules import not_disallowed
from leopold_driver.leo.permissions.sendable import FileToSend, Sendable, sendable
from leopold_driver.leo.schedule.due import in_words
from leopold_driver.leo.tasks import follow_ups
from leopold_driver.session import OwnTool, Verdict

MOST_FILES = 5
_ATTACH = (
    "Attach a file of up to 50 MB to your report, as it is now, so finish it first. It must be one that you"
    " may read. With no report, it is not sent."
)
_FOLLOW_UP = (
    "Have a message sent once, at a later time, to where your reports go, as in 'The parcel shop closes in"
    " an hour.' It is sent as it is, and nothing is checked first. Use it only where the task calls for it"
    " and the time matters, and once for each matter."
)


@dataclass
class TaskTools:
    """For one try."""

    config: Config
    task: Task
    audience: Audience
    files: dict[Path, Sendable] = field(default_factory=dict)
    planned: list[follow_ups.Planned] = field(default_factory=list)
    _planning: anyio.Lock = field(default_factory=anyio.Lock)

    def offered(self, permissions: Permissions, *others: OwnTool) -> list[OwnTool]:
        """No policy rules on such tools, so leo.yaml is heeded here, for the `others` too."""
        settings = self.task.settings
        tools = [*others, OwnTool("attach_file", _ATTACH, FileToSend, partial(self._attach, permissions))]
        if settings.permission_mode != "plan":
            tools.append(OwnTool("set_follow_up", _FOLLOW_UP, follow_ups.NewFollowUp, self._follow_up))
        return not_disallowed(tools, settings.disallowed_tools)

    async def _attach(self, permissions: Permissions, asked: FileToSend) -> str:
        async def may_read(path: Path) -> Verdict:
            return await anyio.to_thread.run_sync(permissions.check, "Read", {"file_path": str(path)})

        file = await sendable(self.config, self.task.workspace, asked, may_read)
        if self.audience.is_private and not (await audience_for_task(self.config, self.task)).is_private:
            raise UsageError("Others may be able to read this task's chat now, so nothing was attached.")
        if len({*self.files, file.path}) > MOST_FILES:
            raise UsageError(f"A report takes at most {MOST_FILES} files.")
        self.files[file.path] = file
        if self.config.telegram is None:
            return "There is no Telegram, so its path will be added to your report. Leave the file there."
        return "It will be sent with your report."

    async def _follow_up(self, new: follow_ups.NewFollowUp) -> str:
        async with self._planning:
            planned = await anyio.to_thread.run_sync(
                follow_ups.plan, self.config, self.task, self.audience, new, self.planned
            )
            self.planned.append(planned)
        answer = f"It will be set when this run ends. {in_words(planned.reminder)}."
        if self.config.telegram is None:
            return (
                f"{answer} There is no Telegram, so the owner will see it only by looking in Leo's records."
            )
        return answer
