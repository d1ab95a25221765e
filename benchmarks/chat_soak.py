"""Send `leo chat` numbered messages over five topics, through faults and kill -9, and check every answer.

The model answers with the numbers that it was given. The seed fixes the draws; where a kill lands also
depends on the machine. Leo itself is killed only in the first half, so that the second shows one process's
memory over time.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fake_telegram import FakeTelegram
from leo_rig import LEO, Leo
from leopold_driver.testing import Drop, Fail, Say, ScriptedModel

TOPICS = (3, 5, 7, 9, 11)
MODEL_FAULTS = (Fail(429, "rate_limit_error"), Fail(500), Fail(529, "overloaded_error"), Drop())
# A send that arrives but whose answer is lost is left out: Telegram gives no way to avoid repeating that one.
TELEGRAM_FAULTS = (
    *((what, "getUpdates") for what in (409, 429, 502, "drop", "lose")),
    *((what, "sendMessage") for what in (429, 502, "drop")),
)
KILL_LEO_EVERY, KILL_CLAUDE_EVERY, OUTAGE_EVERY = 50, 70, 230
MOST_UNANSWERED = 8
MOST_GROWTH = 1.1


class Soak:
    def __init__(self, home, telegram, model, seed):
        self.telegram, self.draw, self.model_draw = telegram, random.Random(seed), random.Random(seed)
        self.leo = Leo.with_bot(home, telegram)
        self.asked = {topic: [] for topic in TOPICS}
        self.faults, self.memory, self.burst, self.turns = Counter(), [], 0, 0
        self.model = model
        model.script = self.reply

    def reply(self, request):
        self.model.requests.clear()
        if not self.burst and self.model_draw.random() < 0.02:
            self.burst = self.model_draw.choice((1, 1, 4))
        if self.burst:
            self.burst -= 1
            self.faults["model faults"] += 1
            return self.model_draw.choice(MODEL_FAULTS)
        # After a kill the conversation may end with the message that was cut off; the last is the real one.
        turn = re.split(r"It is \w+day, ", request.latest)[-1]
        self.turns += 1
        # The turn's own number tells a second answer from the same answer sent twice.
        return Say(f"Got (turn{self.turns}) " + " ".join(re.findall(r"note-(\d+)", turn)))

    def answered(self, topic):
        replies = (s.text for s in self.telegram.sent if s.thread_id == topic and s.text.startswith("Got "))
        return [int(number) for text in replies for number in text.split()[2:]]

    def unanswered(self):
        return len(self.missing())

    def missing(self):
        return sorted(n for topic in TOPICS for n in set(self.asked[topic]) - set(self.answered(topic)))

    def notices(self):
        return dict(Counter(text[:60] for text in self.telegram.texts if not text.startswith("Got ")))

    def start(self):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.chat = subprocess.Popen([LEO, "chat"], cwd=self.leo.workspace, **quiet)

    def run(self, count):
        self.start()
        try:
            for number in range(1, count + 1):
                topic = self.draw.choice(TOPICS)
                self.asked[topic].append(number)
                self.telegram.say(f"note-{number}", thread_id=topic)
                self.disturb(number, may_kill=number <= count // 2)
                self.telegram.wait_until(lambda: self.unanswered() < MOST_UNANSWERED, 180)
                if number > count * 0.6:
                    self.memory.append(psutil.Process(self.chat.pid).memory_info().rss / 2**20)
            self.telegram.wait_until(lambda: not self.unanswered(), 180)
        finally:
            self.chat.terminate()
            self.chat.wait()

    def disturb(self, number, may_kill):
        if self.draw.random() < 0.05:
            what, method = self.draw.choice(TELEGRAM_FAULTS)
            self.telegram.fail(what, method=method)
            self.faults["Telegram faults"] += 1
        if number % OUTAGE_EVERY == 0:
            self.telegram.outage = True
            time.sleep(3)
            self.telegram.outage = False
            self.faults["outages"] += 1
        if number % KILL_CLAUDE_EVERY == 0:
            with suppress(psutil.Error, IndexError):
                family = psutil.Process(self.chat.pid).children(recursive=True)
                self.draw.choice([child for child in family if child.name() == "claude"]).kill()
                self.faults["kills of Claude Code"] += 1
        if may_kill and number % KILL_LEO_EVERY == 0:
            time.sleep(self.draw.random() * 0.2)
            self.chat.kill()
            self.chat.wait()
            self.faults["kills of Leo"] += 1
            self.start()

    def repeats(self):
        """Replies that Telegram got twice, as it does if a kill falls between a send and its record."""
        texts = [[s.text for s in self.telegram.sent if s.thread_id == topic] for topic in TOPICS]
        return sum(n - 1 for each in texts for text, n in Counter(each).items() if text.startswith("Got "))

    def report(self):
        """Print what happened, and return what should not have."""
        in_order = all(list(dict.fromkeys(self.answered(t))) == self.asked[t] for t in TOPICS)
        distinct = {s.text for s in self.telegram.sent if s.text.startswith("Got ")}
        twice = sum(len(text.split()) - 2 for text in distinct) - sum(map(len, self.asked.values()))
        quarter = len(self.memory) // 4
        early, late = statistics.median(self.memory[:quarter]), statistics.median(self.memory[-quarter:])
        print(", ".join(f"{count} {what}" for what, count in sorted(self.faults.items())))
        print(f"{len(distinct)} replies; lost: {self.unanswered()}; in order: {in_order}")
        print(f"answered by two turns: {twice}; replies sent twice: {self.repeats()}")
        print(f"Leo's memory: {early:.1f} MB, then {late:.1f} MB")
        print(f"notices: {self.notices()}")
        checks = {
            "a message was lost or answered out of order": in_order,
            "a message was answered by two turns": twice == 0,
            "replies were repeated more than kills explain": self.repeats() <= self.faults["kills of Leo"],
            "memory grew": late <= early * MOST_GROWTH,
        }
        return [fault for fault, held in checks.items() if not held]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as home, FakeTelegram() as telegram, ScriptedModel(None) as model:
        environment = model.environment(home)
        os.environ.clear()
        os.environ.update(environment)
        soak = Soak(Path(home), telegram, model, given.seed)
        try:
            soak.run(given.messages)
        except AssertionError:
            log = (soak.leo.config.state / "chat.log").read_text()
            return f"{log[-4000:]}\nThe chat stalled. Unanswered: {soak.missing()}. Notices: {soak.notices()}"
        faults = soak.report()
    print(f"{given.messages} messages in {time.monotonic() - began:.0f} s")
    return "; ".join(faults) or None


if __name__ == "__main__":
    sys.exit(main())
