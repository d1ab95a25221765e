import os
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import inspect

from leopold_driver.driver.journal.file import Journal, read_journal
from leopold_driver.driver.journal.records import Notice, Record
from leopold_driver.errors import LeopoldError

# A file name that is not UTF-8, and half of an emoji from a reply that was cut.
_PIECES = ["a", "é", "\n", "\r", "\0", "\u2028", '"', "\\", "😀", os.fsdecode(b"caf\xe9"), "\ud83d "]
TEXT = st.lists(st.sampled_from(_PIECES), max_size=4).map("".join)


def values_of(kind):
    match kind:
        case inspect.StructType() | inspect.DataclassType():
            return st.builds(kind.cls, **{field.name: values_of(field.type) for field in kind.fields})
        case inspect.UnionType():
            return st.one_of(*map(values_of, kind.types))
        case inspect.VarTupleType():
            return st.lists(values_of(kind.item_type), max_size=2).map(tuple)
        case inspect.DictType():
            return st.dictionaries(values_of(kind.key_type), values_of(kind.value_type), max_size=2)
        case inspect.EnumType():
            return st.sampled_from(kind.cls)
        case inspect.LiteralType():
            return st.sampled_from(kind.values)
    return {
        inspect.StrType: TEXT,
        inspect.IntType: st.integers(0, 10**6),
        inspect.FloatType: st.floats(0, 4e9),
        inspect.BoolType: st.booleans(),
        inspect.NoneType: st.none(),
    }[type(kind)]


EVERY_KIND = st.tuples(*(values_of(inspect.type_info(kind)) for kind in get_args(Record)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.jsonl"


def write(path, *messages):
    journal = Journal(path)
    for message in messages:
        journal.append(Notice(message))


def messages(path):
    return [record.message for record in read_journal(path)]


@settings(max_examples=15)
@given(EVERY_KIND)
def test_every_kind_of_record_is_read_as_it_was_written(path, records):
    path.unlink(missing_ok=True)
    journal = Journal(path)
    for record in records:
        journal.append(record)

    assert tuple(read_journal(path)) == records
    assert len(path.read_bytes().splitlines()) == 1 + len(records)


@pytest.mark.parametrize("torn", [b'{"kind": "noti', b'\0\0\0"message": "lost"}\n'])
def test_a_torn_last_line_never_happened_and_is_written_over(path, torn):
    write(path, "first")
    path.write_bytes(path.read_bytes() + torn)
    assert messages(path) == ["first"]

    write(path, "second")

    assert messages(path) == ["first", "second"]


@pytest.mark.parametrize("damage", [b"\xff{", b"[]", b'{"kind": "notice"}', b'{"kind": "unheard_of"}'])
def test_a_damaged_line_is_named(path, damage):
    write(path, "first", "second")
    header, _, last = path.read_bytes().splitlines()
    path.write_bytes(b"\n".join([header, damage, last, b""]))

    with pytest.raises(LeopoldError, match=r"journal\.jsonl:2: this line of the journal is damaged"):
        messages(path)


def test_a_journal_opens_once_its_damaged_first_line_is_deleted(path):
    write(path, "first", "second")
    path.write_bytes(path.read_bytes().partition(b"\n")[2])

    assert messages(path) == ["first", "second"]
    write(path, "third")
    assert messages(path) == ["first", "second", "third"]


def test_a_newer_journal_is_refused_and_left_as_it_is(path):
    content = b'{"version": 99}\n{"kind": "unheard_of"}\n'
    path.write_bytes(content)

    with pytest.raises(LeopoldError, match="a newer Leopold"):
        Journal(path)

    assert path.read_bytes() == content
