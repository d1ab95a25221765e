import pytest
from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.edit import set_values
from leopold_driver.leo.memory.persona import load_persona
from leopold_driver.leo.setup.workspace import PERSONALITIES, checklist, joined, make_workspace, memory_file
from leopold_driver.leo.tasks.silence import is_empty_checklist


@pytest.fixture
def config(home):
    set_values(home / "leo/leo.yaml", {"agent.name": "no"})
    return load_config(home / "leo/leo.yaml")


@pytest.mark.parametrize("personality", PERSONALITIES)
def test_each_persona_has_memory_and_logs_and_no_tools_line(config, personality):
    make_workspace(config, personality)
    persona = load_persona(config)
    assert persona.fields.keys() == {"name", "description", "memory"}
    assert (persona.fields["name"], persona.fields["memory"]) == ("no", "user")
    for words in ("daily/YYYY-MM-DD.md", "NO_REPLY"):
        assert words in persona.prompt


def test_the_first_checklist_costs_nothing_until_it_has_a_check():
    assert is_empty_checklist(checklist())
    assert not is_empty_checklist(checklist(["The hive"]))


@pytest.mark.parametrize("linked", [False, True])
def test_two_memories_are_joined_once(config, home, linked):
    link, memory = config.workspace / "MEMORY.md", memory_file(config)
    memory.parent.mkdir(parents=True)
    memory.write_text("Likes tea.\n")
    if linked:
        link.symlink_to(home / "notes.md")
    link.write_text("Keeps bees.\n")
    for _ in range(2):
        make_workspace(config)
    assert (link.readlink(), link.read_text()) == (memory, "Likes tea.\n\nKeeps bees.\n")
    assert (home / "notes.md").exists() == linked


def test_a_memory_that_is_linked_the_other_way_round_stays_so(config):
    link, memory = config.workspace / "MEMORY.md", memory_file(config)
    link.write_text("Keeps bees.\n")
    memory.parent.mkdir(parents=True)
    memory.symlink_to(link)
    make_workspace(config)
    assert (link.is_symlink(), memory.read_text()) == (False, "Keeps bees.\n")


TEXTS = st.text("ab \r\n", max_size=8).map(str.encode)


@given(TEXTS, TEXTS)
def test_joining_loses_no_line(first, second):
    kept = joined(first, second).splitlines()
    assert all(line in kept for text in (first, second) for line in text.splitlines() if line.strip())
