"""Word files, spreadsheets and PDFs, as the agent reads them."""

import io
import re
from datetime import date, datetime

import anyio
import docx
import openpyxl
import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from leo_rig import Leo
from leopold_driver.errors import UsageError
from leopold_driver.leo.documents import child, excerpt, tool
from leopold_driver.leo.documents.request import Request
from leopold_driver.session import Verdict
from leopold_driver.testing import Call, Say

OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1")


@pytest.fixture
def read(tmp_path):
    def read(name, content, **wanted):
        (tmp_path / name).write_bytes(content)
        with (tmp_path / name).open("rb") as file:
            return child.read(file, Request(name, **wanted))

    return read


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def pdf(*texts, password=None):
    writer = pypdf.PdfWriter()
    for text in texts:
        page, stream = writer.add_blank_page(200, 200), StreamObject()
        fonts = DictionaryObject({NameObject("/F"): DictionaryObject()})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        stream.set_data(f"BT ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner")
    return saved(writer.write)


def test_a_word_file_keeps_its_order_and_its_tracked_changes_count_as_made(read):
    document = docx.Document()
    document.add_heading("Lease", 2)
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Rent", "9|5"), strict=True):
        cell.text = text
    changed = document.add_paragraph("Notice: ", "List Bullet")._p
    changed.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>one</w:delText></w:r></w:del>"))
    changed.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>two</w:t></w:r></w:ins>"))
    document.sections[0].footer.paragraphs[0].text = "Draft"
    text = read("a.docx", saved(document.save))
    assert "## Lease\n\n| Rent | 9\\|5 |\n\n- Notice: two\n\n--- Page footer ---\nDraft" in text


def test_a_sheet_gives_dates_and_says_where_a_formula_has_no_value(read):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Bills")
    for row in (["left out"], [date(2031, 3, 4), datetime(2031, 3, 4, 9, 30), None, 0, "=D2+1"], ["too"]):
        sheet.append(row)
    content = saved(book.save)
    text = read("a.xlsx", content, sheet="bills", rows="2")
    assert "```\nA2: 2031-03-04 | B2: 2031-03-04 09:30:00 | D2: 0 | E2: [no value saved" in text
    assert "too" not in text
    with pytest.raises(UsageError, match=r'no sheet "Tax".*"Bills" \(3 rows\)'):
        read("a.xlsx", content, sheet="Tax")


def test_following_the_hints_gives_every_word_once_and_whole(read, monkeypatch):
    monkeypatch.setattr(excerpt, "MOST_CHARACTERS", 600)
    words = [f"word{number}x" for number in range(300)]
    content = pdf(*words[:40], " ".join(words[40:260]), *words[260:], "unwanted")
    wanted, results = {"pages": "1-81"}, []
    while not results or "There is more" in results[-1]:
        results.append(read("a.pdf", content, **wanted))
        for name, value in re.findall(r'(pages|part)="?([\d-]+)', results[-1]):
            wanted[name] = int(value) if name == "part" else value
    assert re.findall(r"word\w*|unwanted", "".join(results)) == words
    assert max(map(len, results)) < 850


@pytest.mark.parametrize(
    ("content", "wanted", "cause"),
    [
        (b"", {}, "empty"),
        (OLD_OFFICE + "WordDocument".encode("utf-16-le"), {}, r"old Word format \(.doc\)"),
        (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), {}, "password"),
        (pdf("a", password="secret"), {}, "password"),
        (pdf("a")[:200], {}, "damaged"),
        (b"PK\x03\x04 and no more", {}, "cut short"),
        (b"\x89PNG", {}, "picture"),
        (pdf("a"), {"pages": "2"}, "It has 1 page"),
        (pdf("a"), {"pages": "3-1"}, "not a range"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(read, content, wanted, cause):
    with pytest.raises(UsageError, match=cause):
        read("a.docx", content, **wanted)


def test_a_scan_and_a_wrong_name_are_pointed_out(read):
    assert "probably scanned" in read("a.pdf", pdf("", password=""))
    assert re.search("plain text, despite its name.*a;b", read("bank.xls", b"a;b"), re.DOTALL)


def test_the_deadline_ends_the_reading(tmp_path, monkeypatch):
    async def may_read(_):
        return Verdict(True)

    monkeypatch.setattr(tool, "DEADLINE_SECONDS", 0.001)
    (tmp_path / "a.pdf").write_bytes(pdf("a"))
    reader = tool.read_document_tool(tmp_path, may_read)
    with pytest.raises(UsageError, match="took over"):
        anyio.run(reader.run, reader.input_type(path="a.pdf"))


def test_a_task_reads_only_what_read_may_and_sees_no_token(home, telegram, model):
    leo, document = Leo.with_bot(home, telegram), docx.Document()
    document.add_paragraph(f"The key is {telegram.token}")
    document.save(leo.workspace / "keys.docx")
    (home / "diary.pdf").write_bytes(pdf("Dear diary"))
    (leo.workspace / "link.pdf").symlink_to(home / "diary.pdf")
    calls = [Call("mcp__leopold__read_document", {"path": path}) for path in ("keys.docx", "link.pdf")]
    steps = iter([Call("Read", {"file_path": str(leo.workspace / "keys.docx")}), *calls, Say("NO_REPLY")])
    model.script = lambda _: next(steps)
    result = leo.run()
    first, refused, keys, diary = model.requests
    assert "read_document" in first.system
    assert "use the read_document tool" in refused.latest
    assert "The key is [redacted]" in keys.latest
    assert "outside what you may read" in diary.latest
    assert result.outcome == "blind"
