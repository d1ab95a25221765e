"""The rows of a workbook's sheets."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from typing import Any, BinaryIO

from openpyxl import load_workbook

from leopold_driver.errors import UsageError
from leopold_driver.leo.documents.excerpt import Excerpt, of_numbered
from leopold_driver.leo.documents.request import Request, Span
from leopold_driver.text import listed

_MOST_SHEETS = 200


def read(file: BinaryIO, request: Request) -> Excerpt:
    span = Span.parse(request.rows)
    # The library gives either formulas or their saved values.
    sheets = load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
    formulas = load_workbook(file, read_only=True, keep_links=False)
    overview = f"Its sheets: {listed([_described(sheet) for sheet in sheets], _MOST_SHEETS)}."
    sheet = _chosen(sheets, request.sheet)
    if sheet is None:
        raise UsageError(f'It has no sheet "{request.sheet}". {overview}')
    excerpt = of_numbered(_rows(sheet, formulas[sheet.title], span), "rows", span, request.part)
    shown = "Empty rows and cells are left out." if excerpt.text else "Those rows are empty."
    return replace(excerpt, about=f'{overview} This is "{sheet.title}". {shown} {excerpt.about}')


def _described(sheet: Any) -> str:
    notes = []
    if (sheet.max_row or 0) > 1:
        notes.append(f"{sheet.max_row} rows")
    if sheet.sheet_state != "visible":
        notes.append("hidden")
    return f'"{sheet.title}" ({", ".join(notes)})' if notes else f'"{sheet.title}"'


def _chosen(sheets: list[Any], name: str) -> Any:
    wanted = name.strip().casefold()
    if wanted:
        return next((sheet for sheet in sheets if sheet.title.strip().casefold() == wanted), None)
    return next((sheet for sheet in sheets if sheet.sheet_state == "visible"), None)


def _rows(values: Any, formulas: Any, span: Span) -> Iterator[tuple[int, str]]:
    # Some programs state a size that is too small, and the library would stop there.
    values.reset_dimensions()
    formulas.reset_dimensions()
    both = (sheet.iter_rows(min_row=span.first, max_row=span.last) for sheet in (values, formulas))
    for number, (saved, written) in enumerate(zip(*both, strict=True), span.first):
        texts = ((cell, _shown(cell, source)) for cell, source in zip(saved, written, strict=True))
        cells = [f"{cell.coordinate}: {text}" for cell, text in texts if text]
        if cells:
            yield number, " | ".join(cells)


def _shown(cell: Any, source: Any) -> str:
    match cell.value:
        # A formula whose result is empty text has that as its saved value.
        case None if source.data_type == "f" and cell.data_type != "str":
            return f"[no value saved for the formula {getattr(source.value, 'text', source.value)}]"
        case None:
            return ""
        case bool(truth):
            return str(truth).upper()
        case datetime() as moment if moment.time() == time():
            return str(moment.date())
        case int(number) | float(number) if cell.number_format.endswith("%"):
            return f"{number * 100:.15g}%"
        case float(number):
            return f"{number:.15g}"
        case other:
            return " ".join(str(other).split()).replace("|", "\\|")
