"""Drive a brief from your own program, and hear of each step as it happens.

    python examples/embed.py briefs/myproject

This uses your Claude login. test_embed.py, beside it, runs the same code without one.
"""

import asyncio
import sys
from collections import Counter

from leopold_driver import Brief, LeopoldError, drive


class Logbook:
    """A listener is any callable. It runs on the event loop, so it should return quickly."""

    NOTEWORTHY = ("item_started", "denied", "decided", "attempt_failed", "item_landed", "item_set_aside")

    def __init__(self):
        self.denials = Counter()

    def __call__(self, event):
        if event.kind == "denied":
            self.denials[event.item] += 1
        if event.kind in self.NOTEWORTHY:
            print(event, flush=True)


async def main(path):
    logbook = Logbook()
    # A keyword beats the key of the same name in GUARDRAILS.md.
    brief = Brief.load(path, time_budget="30m")
    result = await drive(brief, on_event=logbook)

    print(f"\n{result.detail} (${result.cost_usd:.2f})")
    for item in result.items:
        print(f"{item.number}. {item.text}: {item.state}, {logbook.denials[item.number]} denied")
    return 0 if result.stop_reason == "finished" else 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python embed.py BRIEF")
    try:
        sys.exit(asyncio.run(main(sys.argv[1])))
    except LeopoldError as error:
        sys.exit(str(error))
