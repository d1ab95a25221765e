"""Time searches of an archive of made-up messages in English, French, Russian and Chinese."""

import argparse
import random
import statistics
import sys
import tempfile
import time
from datetime import date
from functools import partial
from itertools import accumulate
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from leo_rig import Leo
from leopold_driver.leo import archive
from leopold_driver.leo.archive import Said, store
from leopold_driver.leo.memory.forgetting import removal
from leopold_driver.leo.memory.forgetting.phrase import Phrase
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience

AIM = 0.1
TRIES = 9
START = 1_700_000_000
SECONDS_APART = 900
GROUP = Audience("-100", False, "")
# Its only messages are the oldest, so a search there passes over every other match first.
QUIET_GROUP = Audience("-200", False, "")
ENGLISH = ("the and to invoice", "abcdefghiklmnoprstuwy")
FRENCH = ("le de et café", "abcdeéèilmnoprstuç")
RUSSIAN = ("и в не счёт", "вгдежзиклмнптфшыя")
CHINESE = ("的 我们 是 发票", [chr(0x4E00 + step) for step in range(3000)])


def writer(dice, common, letters):
    """Its words are as unevenly common as a real language's."""
    gap, sizes = (" ", (3, 9)) if isinstance(letters, str) else ("", (1, 3))
    words = common.split() + ["".join(dice.choices(letters, k=dice.randint(*sizes))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return lambda length: gap.join(dice.choices(words, cum_weights=weights, k=length))


def fill(config, count):
    dice = random.Random(0)
    english, *others = (writer(dice, *language) for language in (ENGLISH, FRENCH, RUSSIAN, CHINESE))
    with store.tables(config).transaction(config.database) as db:
        for number in range(count):
            speaker, length = dice.choice([("owner", 12), ("leo", 50), ("task", 90)])
            text = dice.choice([english] * 4 + others)(length)
            chat = dice.choice(["4242"] * 9 + [GROUP.chat_id])
            if number < 10:
                chat, text = QUIET_GROUP.chat_id, f"the zeppelin invoice 发票 {text}"
            said = Said(START + number * SECONDS_APART, chat, 0, speaker, "", text, chat == "4242")
            store.insert(db, said, str(number))


def seconds_for(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure(config):
    search = partial(archive.search, config)
    queries = {
        "the commonest word": partial(search, "the", OWNER_ALONE),
        "a rare word": partial(search, "zeppelin", OWNER_ALONE),
        "a beginning of two letters": partial(search, "th", OWNER_ALONE),
        "four common words": partial(search, "the and to invoice", OWNER_ALONE),
        "an accent left out": partial(search, "cafe", OWNER_ALONE),
        "Chinese, two characters": partial(search, "发票", OWNER_ALONE),
        "the commonest word, years back": partial(search, "the", OWNER_ALONE, until=date(2023, 11, 20)),
        "the commonest word, in a group": partial(search, "the", GROUP),
        "the commonest word, in a quiet group": partial(search, "the", QUIET_GROUP),
    }
    medians = []
    for name, query in queries.items():
        assert query(), name
        began = time.process_time()
        medians.append(statistics.median(seconds_for(query) for _ in range(TRIES)))
        cpu = (time.process_time() - began) / TRIES
        print(f"{name}: {medians[-1]:.3f} s, with {cpu:.3f} s of CPU")
    return max(medians)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    count = parser.parse_args().messages
    with tempfile.TemporaryDirectory() as home:
        config = Leo(Path(home)).config
        fill(config, count)
        print(f"{count} messages, {config.database.stat().st_size / 1e6:.0f} MB; medians of {TRIES}")
        slowest = measure(config)
        print(f"the slowest: {slowest:.3f} s (the aim is under {AIM} s)")
        word = Phrase("zeppelin")
        forgetting = seconds_for(lambda: removal.forget(config, word, removal.plan_for(config, word)))
        print(f"forgetting a word: {forgetting:.1f} s")
    return slowest >= AIM


if __name__ == "__main__":
    sys.exit(main())
