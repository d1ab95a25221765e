"""Has a released version write the leo.yaml and leo.db in `leo/`. The database is stored as SQL.

    PYTHONPATH=RELEASE/src:RELEASE/tests python tests/released/make_leo.py

The stored ones are from commit 8cc131c. Never make them again: store a later release's beside them.
"""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from chat_rig import Talk, chatting
from fake_telegram import FakeTelegram
from leo_rig import Leo
from leopold_driver.leo.schedule import claims
from leopold_driver.telegram import Address, Outbox
from leopold_driver.testing import Say, ScriptedModel

STORED = Path(__file__).with_name("leo")


def use(leo, telegram, model):
    for arguments in (
        ("pills", "--at", "2099-01-31 09:00", "--prompt", "Remind me to take my pills."),
        ("club", "--schedule", "0 9 * * MON", "--prompt", "Sum up the club's chat.", "--topic", "alerts"),
    ):
        added = leo.command("task", "add", *arguments)
        assert added.returncode == 0, added
    with chatting(leo):
        Talk(telegram, model).turn("Hello")
    for name, reply in (("heartbeat", "High tide at six."), ("heartbeat", "NO_REPLY"), ("club", "Regatta.")):
        model.script = lambda _request, reply=reply: Say(reply)
        assert leo.run(name).ok
    (leo.workspace / "HEARTBEAT.md").unlink()
    assert not leo.run().ok
    with claims.TABLES.transaction(leo.config.database) as db:
        claims.claim_due(db, leo.config.task("club"), 1_800_000_000)
    Outbox(leo.config.database).add(Address(str(telegram.chat_id)), "Not sent yet.", source="heartbeat")


def store(leo, telegram):
    with closing(sqlite3.connect(leo.config.database)) as db:
        dump = "\n".join(db.iterdump()) + "\n"
    STORED.mkdir(exist_ok=True)
    for name, text in (("leo.sql", dump), ("leo.yaml", leo.path.read_text())):
        hidden = text.replace(str(leo.home), "@HOME@").replace(telegram.api_url, "@API_URL@")
        (STORED / name).write_text(hidden.replace(telegram.token, "@TOKEN@"))


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(None) as model, FakeTelegram() as telegram:
        home = Path(folder).resolve()
        environment = model.environment(home)
        os.environ.clear()
        os.environ.update(environment)
        leo = Leo.with_bot(home, telegram, silent=True, enabled=True)
        use(leo, telegram, model)
        store(leo, telegram)


if __name__ == "__main__":
    main()
