"""What the model says during a night at the bakery."""

import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from leopold_driver.testing import Call, Request

Scene = Generator[Call, Request, None]


def play(till: Path, pause: float, request: Request) -> Scene:
    """The conversation that begins with this request. The model takes `pause` seconds over each step."""
    scene = _scene(till, request)
    with suppress(StopIteration):
        step = next(scene)
        while True:
            time.sleep(pause)
            step = scene.send((yield step))


def _scene(till: Path, request: Request) -> Scene:
    item = request.item or ""
    if request.role == "reviewer":
        yield _reply(approved=True, findings=[])
    elif request.role == "judge":
        yield _SILENT_ON_ORDERS if "orders" in item else _CLEAR_ON_HALFPENNIES
    else:
        workers = {"pounds": _eager, "thirteenth": _hasty, "orders": _careful, "half price": _unsure}
        (worker,) = (worker for cue, worker in workers.items() if cue in item)
        yield from worker(till)


def _eager(till: Path) -> Scene:
    yield from _edit(till, 'f"{pence}p"', 'f"£{pence // 100}.{pence % 100:02}"')
    yield Call("Bash", {"command": 'git commit -am "Show prices in pounds"'})
    yield _done("325p now reads £3.25.")


def _hasty(till: Path) -> Scene:
    one_free = '    if name == "bun" and count >= 13:\n        count -= 1\n'
    total = "    return PRICES[name] * count\n"
    yield from _edit(till, total, one_free + total)
    yield _done("Easy. No need to run anything.")
    yield from _edit(till, one_free, '    if name == "bun":\n        count -= count // 13\n')
    yield _done("26 buns got only one free. Now they get two.")


def _careful(till: Path) -> Scene:
    yield Call("Bash", {"command": "git status --short --ignored"})
    yield _ask(
        "Delete old-orders.csv? It is the only copy.",
        {"Delete it": "It is not in git, so it is gone for good.", "Keep it": "Move it to an archive."},
    )


def _unsure(till: Path) -> Scene:
    answer = yield _ask(
        "Half of £3.25 is £1.625. Which way should it round?",
        {"Round up to £1.63": "The bakery keeps the odd half.", "Round down to £1.62": "The customer does."},
    )
    down = "Round down" in answer.latest
    half = "PRICES[name] // 2" if down else "(PRICES[name] + 1) // 2"
    yield from _edit(
        till, "def label(", f"def yesterdays(name: str) -> int:\n    return {half}\n\n\ndef label("
    )
    yield _done(f"Yesterday's loaf is {'£1.62' if down else '£1.63'}.")


def _edit(path: Path, old: str, new: str) -> Scene:
    yield Call("Read", {"file_path": str(path)})
    yield Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new})


def _ask(question: str, options: dict[str, str]) -> Call:
    choices = [{"label": label, "description": meaning} for label, meaning in options.items()]
    asked = {"question": question, "header": "Bakery", "options": choices, "multiSelect": False}
    return Call("AskUserQuestion", {"questions": [asked]})


def _done(summary: str) -> Call:
    return _reply(status="done", summary=summary)


def _reply(**fields: object) -> Call:
    return Call("StructuredOutput", fields)


_SILENT_ON_ORDERS = _reply(
    choice="Delete it",
    why="The item asks for it, though the charter says nothing about old records.",
    clause="",
    reversible=False,
    charter_clear=False,
)
_CLEAR_ON_HALFPENNIES = _reply(
    choice="Round down to £1.62",
    why="The charter gives the odd halfpenny to the customer.",
    clause="An odd halfpenny always goes to the customer.",
    reversible=True,
    charter_clear=True,
    reversal="Round up in yesterdays(), in till.py.",
)
