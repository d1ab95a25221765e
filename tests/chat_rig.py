"""`leo chat` in a thread of this process, which saves importing the SDK again."""

import time
from contextlib import contextmanager

import anyio
import psutil
import yaml
from anyio.from_thread import start_blocking_portal

from leopold_driver.leo.chat import serve
from leopold_driver.testing import Say

SAVING = "This turn is for saving what matters"


@contextmanager
def chatting(leo):
    with start_blocking_portal() as portal:
        stop = portal.call(anyio.Event)

        async def run():
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(serve, lambda: leo.config)
                await stop.wait()
                tasks.cancel_scope.cancel()

        running = portal.start_task_soon(run)
        try:
            yield
        finally:
            portal.call(stop.set)
            running.result()


class Talk:
    """The owner's side. `talk.say("hi", Call(...), Say("Hello"))` gives the model those steps to take."""

    def __init__(self, telegram, model):
        self.telegram, self.model, self.steps = telegram, model, []
        self.saves, self.saving_steps = [], []
        """The requests that begin a turn for saving what matters, and the steps for such turns."""

        self._turns = 0
        model.script = self._next

    def _next(self, request):
        if is_saving(request):
            self.saves += [request] * (SAVING in request.latest)
            step = self.saving_steps.pop(0) if self.saving_steps else Say("Done")
        else:
            step = self.steps.pop(0) if self.steps else Say("This was not in the script.")
        return step(request) if callable(step) else step

    def say(self, text, *steps, **where):
        self.steps += steps
        return self.telegram.say(text, **where)

    def ending(self):
        """A last step whose words no other reply has."""
        self._turns += 1
        return Say(f"Answer {self._turns}.")

    def turn(self, text, *steps, **where):
        """Wait for the answer, and return the request that it answered."""
        self.say(text, *steps, ending := self.ending(), **where)
        self.telegram.wait_for_text(ending.text)
        return self.model.requests[-1]

    def buttons(self, piece):
        sent = self.telegram.sent
        return self.telegram.wait_until(
            lambda: next((s for s in sent if s.buttons and piece in s.text), None)
        )


def is_saving(request):
    """Whether the last prompt is that for saving, and not a turn's or a compaction's."""
    text = request.text
    return text.rfind(SAVING) > text.rfind("This chat can be read by") and "<summary>" not in request.latest


def conversation_of(request):
    return request.headers["x-claude-code-session-id"]


def claude_codes():
    return [child for child in psutil.Process().children(recursive=True) if _is_claude_code(child)]


def _is_claude_code(process):
    try:
        return process.name() == "claude" and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def set_defaults(leo, **values):
    document = yaml.safe_load(leo.path.read_text())
    leo.path.write_text(yaml.safe_dump(document | {"defaults": document.get("defaults", {}) | values}))
