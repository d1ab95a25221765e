import shlex

from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.dotenv import assignments


def test_a_dotenv_file_is_read_as_node_reads_it():
    text = """# A=no\nexport B = two words # why\nC=\nD="x\nE=y"\nF='a # b'\nG={"a":1}\nnot a line\n"""
    values = {found.name: found.plain_value for found in assignments(text)}
    assert values == {"B": "two words", "C": "", "D": "x\nE=y", "F": "a # b", "G": '{"a":1}'}


def test_what_a_shell_would_not_read_as_one_word_has_no_shell_value():
    assert [found.shell_value() for found in assignments("A=two words\nB='open")] == [None, None]


@given(st.text(st.sampled_from("a '\"#\\$=\t\r\u2028")))
def test_a_value_quoted_for_a_shell_comes_back(value):
    (found,) = assignments(f"A={shlex.quote(value)} # why")
    assert found.shell_value() == value
