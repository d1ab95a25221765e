import pytest

from leo_rig import AGENT_FILE, Leo
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.memory.history import Author, recording
from leopold_driver.leo.memory.size import MOST_BYTES
from leopold_driver.leo.setup.workspace import PERSONALITIES, memory_file, persona
from leopold_driver.telegram import Outbox

RELEASED_RULE = (
    "Your persistent memory is `/home/old/.claude/agent-memory/leo/MEMORY.md`. Write to it by that path: "
    "the workspace's `MEMORY.md` is a link for\nyour owner, and cannot be written through. It is for what "
    "will still be true next month, and is loaded into every\nconversation, so keep it short: date each "
    "entry, correct it in place when it turns out wrong, and leave events to the log.\n"
)


def prompt_of(leo):
    return prepare_agent(leo.config).definition["prompt"]


@pytest.mark.parametrize("personality", PERSONALITIES)
def test_a_starter_persona_holds_no_path_and_no_rule_for_memory(home, personality):
    text = persona(Leo(home).config, personality)
    assert (str(home) in text, "MEMORY.md" in text) == (False, False)


def test_the_rule_that_the_released_setup_wrote_is_left_out_but_the_owners_own_words_are_not(home):
    leo = Leo(home)
    leo.agent_file.write_text(f"{AGENT_FILE}\n{RELEASED_RULE}\nBe dry.\n")
    assert "at heart.\n\nBe dry." in prompt_of(leo)
    leo.agent_file.write_text(AGENT_FILE + RELEASED_RULE.replace("date each", "translate each"))
    assert "translate each" in prompt_of(leo)


def test_a_long_memory_is_given_whole_and_the_owner_hears_once_of_one_that_is_cut(home):
    leo = Leo(home, {"bot_token": "1:a", "chat_id": 7})
    config, line = leo.config, "x" * 99 + "\n"
    whole = line * (MOST_BYTES // len(line))
    told = []
    for text in (whole, f"{whole}The last.\n", f"{whole}The last.\nMore.\n"):
        leo.write(memory_file(config), text)
        with recording(config, Author("chat", "7")):
            told.append([message.text for message in Outbox(config.database).since(0)])
        assert prompt_of(leo).endswith(whole.strip())
    assert [len(texts) for texts in told] == [0, 1, 1]
    assert "first 1000 of its 1001 lines" in told[-1][0]
