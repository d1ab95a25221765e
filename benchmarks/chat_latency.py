"""Time a warm `leo chat` from an update's arrival to its reply, with a model that answers at once."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fake_telegram import FakeTelegram
from leo_rig import Leo
from leopold_driver.testing import Say, ScriptedModel

AIM = 0.3
WARM_UP = 3


def measure(home, count):
    with FakeTelegram() as telegram, ScriptedModel(lambda _: Say("Aye.")) as model:
        environment = model.environment(home)
        os.environ.clear()
        os.environ.update(environment)
        seconds = []
        with Leo.with_bot(home, telegram).start("chat") as chat:
            try:
                for number in range(1, WARM_UP + count + 1):
                    telegram.wait_until(lambda: telegram.polling)
                    began = time.perf_counter()
                    telegram.say(f"Message {number}")
                    telegram.wait_for_sent(number)
                    seconds.append(time.perf_counter() - began)
            finally:
                chat.terminate()
        assert set(telegram.texts) == {"Aye."}, telegram.texts
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=50)
    count = parser.parse_args().messages
    with tempfile.TemporaryDirectory() as home:
        seconds = measure(Path(home), count)
    warm = seconds[WARM_UP:]
    median = statistics.median(warm)
    print(f"warm: median {median:.3f} s, slowest {max(warm):.3f} s of {count} (the aim is under {AIM} s)")
    print(f"the first message after a start: {seconds[0]:.1f} s")
    return median >= AIM


if __name__ == "__main__":
    sys.exit(main())
