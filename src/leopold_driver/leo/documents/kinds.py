"""What a file is, by its content, since its name may be wrong."""

import codecs
import mmap
from enum import Enum
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from leopold_driver.errors import UsageError

LOCKED = "It is locked with a password. Ask for a copy that is saved without one."
_HEAD_BYTES = 1024
_OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1")
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
_OLD_STREAMS = {"WordDocument": "Word format (.doc)", "Workbook": "Excel format (.xls)"}
_OTHER_PACKAGES = {
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "content.xml": "an OpenDocument file (.odt, .ods or .odp)",
    "Index/Document.iwa": "a Pages, Numbers or Keynote file",
}
_ASK_AGAIN = "which this tool cannot read. Ask for it as .docx, .xlsx or PDF."


class Kind(Enum):
    PDF = "a PDF"
    WORD = "a Word file"
    SPREADSHEET = "a spreadsheet"
    TEXT = "plain text"


SUFFIXES = {
    ".pdf": Kind.PDF,
    **dict.fromkeys((".docx", ".docm", ".dotx", ".doc"), Kind.WORD),
    **dict.fromkeys((".xlsx", ".xlsm", ".xltx", ".xls"), Kind.SPREADSHEET),
}


def kind_of(file: BinaryIO) -> Kind:
    head = file.read(_HEAD_BYTES)
    if not head:
        raise UsageError("It is empty. Ask for it again.")
    if head.startswith(b"PK\x03\x04"):
        return _kind_of_package(file)
    if head.startswith(_OLD_OFFICE):
        raise UsageError(_why_not_old_office(file))
    if b"%PDF-" in head:
        return Kind.PDF
    if head.startswith(b"{\\rtf"):
        raise UsageError(f"It is in Rich Text Format (.rtf), {_ASK_AGAIN}")
    if head.startswith(_PICTURES):
        raise UsageError("It is a picture. Read shows one whose name ends in .png, .jpg or .gif.")
    if b"\0" in head and not is_utf16(head):
        raise UsageError("It is not a PDF, a Word file or a spreadsheet, whatever its name says.")
    return Kind.TEXT


def is_utf16(content: bytes) -> bool:
    return content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _kind_of_package(file: BinaryIO) -> Kind:
    try:
        with ZipFile(file) as package:
            names = package.namelist()
    except BadZipFile:
        raise UsageError("It is damaged or was cut short. Ask for it again.") from None
    if any(name.startswith("word/document") for name in names):
        return Kind.WORD
    if "xl/workbook.xml" in names:
        return Kind.SPREADSHEET
    what = next((what for name, what in _OTHER_PACKAGES.items() if name in names), "a ZIP archive")
    raise UsageError(f"It is {what}, {_ASK_AGAIN}")


def _why_not_old_office(file: BinaryIO) -> str:
    """Office also wraps a new file in the old container when it locks it."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find("EncryptedPackage".encode("utf-16-le")) >= 0:
            return LOCKED
        for stream, name in _OLD_STREAMS.items():
            if content.find(stream.encode("utf-16-le")) >= 0:
                return f"It is in the old {name}, {_ASK_AGAIN}"
    return f"It is in an old Office format, {_ASK_AGAIN}"
