"""What is forgotten while the chat runs does not reach the model again."""

import re

from chat_rig import Talk, chatting, eventually
from leo_rig import Leo
from leopold_driver.leo import archive
from leopold_driver.leo.permissions.audience import OWNER_ALONE
from leopold_driver.testing import Say


def test_neither_the_next_turn_nor_a_save_knows_it(home, telegram, model):
    leo, talk = Leo.with_bot(home, telegram), Talk(telegram, model)
    project = re.sub("[^a-zA-Z0-9]", "-", str(leo.workspace))
    leo.write(home / f".claude/projects/{project}/memory/MEMORY.md", "Quillon is in the auto memory.\n")

    def forget_meanwhile(_):
        leo.command("memory", "forget", "zebedee", "--yes")
        return Say("Zebedee it is.")

    with chatting(leo):
        talk.say("Quillon lent me 40.", Say("Pay by Friday."))
        eventually(lambda: archive.search(leo.config, "Friday", OWNER_ALONE))
        leo.command("memory", "forget", "quillon", "--yes")
        talk.say("The code is Zebedee.", forget_meanwhile)
        telegram.wait_for_text("Zebedee it is.")
        after = model.requests[-1]
        talk.say("/new")
        talk.say("/new")
        telegram.wait_until(lambda: sum("new conversation" in sent.text for sent in telegram.sent) == 2)
    assert "Quillon" not in after.text
    assert "Pay by Friday." in after.prompt
    assert talk.saves == []
    assert not archive.search(leo.config, "Zebedee", OWNER_ALONE)
