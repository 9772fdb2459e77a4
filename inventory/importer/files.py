"""From a file's bytes to a header and the rows below it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import BinaryIO, NamedTuple

import charset_normalizer
from django.utils.translation import gettext as _

from inventory.importer import workbook
from inventory.importer.choices import Choices, Remarks, UnreadableFile
from inventory.importer.names import roles_named
from inventory.importer.workbook import MAX_CELLS, Cell, Row

MAX_FILE_MEGABYTES = 64
MAX_FILE_BYTES = MAX_FILE_MEGABYTES * 2**20
MAX_ROWS = 200_000
MAX_COLUMNS = 1000
HEADER_WITHIN_ROWS = 50
ROWS_IN_A_SPREADSHEET = 2**20

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SEPARATORS = ",;\t|"
UNICODE = {"ascii": "utf_8", "utf_8": "utf_8_sig", "utf_16": "utf_16", "utf_32": "utf_32"}
WESTERN = "cp1252"
CODE_PAGES = [
    WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874",
    "cp932", "gb18030", "cp949", "cp950", "mac_roman", "cp850",
]  # fmt: skip
# These have the same bytes in all of Windows' Latin code pages. Others do not: è is also Czech č.
_SHARED = "äéóöüßÄÉÓÖÜ€‘’“”–…®™©°×\N{NO-BREAK SPACE}".encode(WESTERN)  # noqa: RUF001
_AMBIGUOUS = re.compile(rb"[^\0-\x7f%b](?<!\xa3(?=\d))" % _SHARED)  # nor is £5 ever Polish Ł5
_CELL_END = re.compile(rb"[,;\t\r\n]")
_QUOTED_START = re.compile(r'"(?<![^\t]")[^"\t]+"(?!") *[^\s][^\t\r\n]*')

csv.field_size_limit(MAX_FILE_BYTES)  # descriptions can have whole pictures in them


@dataclass
class Table:
    headers: list[str]  # each one different
    rows: list[Row]  # none shorter than the headers
    first_row: int  # its number, as a spreadsheet shows it
    unnamed: int = 0  # after the last named column, where a bare 19,90 would put its cents

    def cells(self, column: int) -> Iterator[Cell]:
        return (row[column] for row in self.rows)


class Header(NamedTuple):
    roles: int  # that its names are known for
    width: int
    rows_above: int


def text_of(cell: Cell) -> str:
    # Fifteen digits are all that a spreadsheet keeps; the rest is noise.
    return cell.strip() if isinstance(cell, str) else f"{cell:.15g}"


def first_text(cells: Iterable[Cell]) -> str:
    """Of the first cell that is not blank, if any."""
    return next(filter(None, map(text_of, cells)), "")


def too_large() -> str:
    return _("A stock file may be at most %(size)d MB.") % {"size": MAX_FILE_MEGABYTES}


def read_table(file: BinaryIO, choices: Choices, remarks: Remarks) -> Table | None:
    """None if a question must be answered first."""
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableFile(too_large())
    if data.startswith(WORKBOOK_SIGNATURES):
        rows = _sheet(data, choices, remarks)
        return None if rows is None else _table(rows, _find_header(rows))
    if not (encoding := _encoding(data, choices, remarks)):
        return None
    try:
        headers = {mark: _find_header(_records(data, encoding, mark)) for mark in SEPARATORS}
        separator = max(headers, key=lambda mark: _likeness(headers[mark]))
        records = _records(data, encoding, separator, strict=True)
        return _table(records, headers[separator], commas=separator == ",")
    except (UnicodeError, LookupError):
        raise UnreadableFile(_("The file cannot be read as %s.") % encoding) from None


def _sheet(data: bytes, choices: Choices, remarks: Remarks) -> list[Row] | None:
    try:
        sheets = workbook.read_workbook(data)
    except workbook.Damaged:
        raise UnreadableFile(
            _("This is no workbook, or it is damaged or has a password. Save it again as XLSX.")
        ) from None
    except workbook.TooLarge:
        raise UnreadableFile(
            _(
                "The workbook unpacks to more than can be read. Look for a stray cell far from "
                "the table, or save the sheet as CSV."
            )
        ) from None
    headers = {name: _find_header(rows) for name, rows in sheets.items()}
    with_stock = [name for name in sheets if headers[name].roles > 1]
    names = with_stock or [name for name in sheets if headers[name].width]
    if len(names) < 2 and not choices.sheet:
        if names and len(sheets) > 1:
            remarks.notes.append(_("Only the sheet “%s” is read.") % names[0])
        return sheets[names[0]] if names else []
    answers = {name: name for name in sheets}
    name = remarks.ask("sheet", _("Which sheet has the stock?"), answers, choices.sheet)
    return None if name is None else sheets[name]


def _encoding(data: bytes, choices: Choices, remarks: Remarks) -> str | None:
    # Unicode alone: between code pages the library misjudges a list with a few accents in it.
    unicode = charset_normalizer.from_bytes(data, threshold=99, cp_isolation=[*UNICODE]).best()
    if unicode is not None:
        return choices.encoding or UNICODE[unicode.encoding]
    if choices.encoding not in ("", *CODE_PAGES):
        return choices.encoding
    if b"\0" in data:
        raise UnreadableFile(_("This is no CSV, TSV, XLSX, XLS or ODS file."))
    offsets = [found.start() for found in islice(_AMBIGUOUS.finditer(data), 20)]
    if not offsets:
        encoding = choices.encoding or WESTERN
        remarks.notes.append(_("The file is not in Unicode. It is read as %s.") % encoding)
        return encoding
    samples = list(dict.fromkeys(_words_at(data, offset) for offset in offsets))
    words = b", ".join(samples[:3])
    answers = {name: f"{words.decode(name, 'replace')} ({name})" for name in CODE_PAGES}
    question = _(
        "The file is not in Unicode, so its letters can be read in several ways. Save it as "
        "“CSV UTF-8”, or say which of these reads right."
    )
    return remarks.ask("encoding", question, answers, choices.encoding)


def _words_at(data: bytes, at: int) -> bytes:
    before, after = data[max(at - 20, 0) : at], data[at : at + 20]
    return _CELL_END.split(before)[-1] + _CELL_END.split(after)[0]


def _records(data: bytes, encoding: str, separator: str, strict: bool = False) -> Iterator[Row]:
    text = TextIOWrapper(BytesIO(data), encoding, newline="")
    raw_rows = map(_keep_quotes, text) if separator == "\t" else text
    records = csv.reader(raw_rows, delimiter=separator, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for record in records:
            number += 1
            yield tuple(record)
    except csv.Error:
        raise UnreadableFile(
            _("Row %d has a quotation mark that is not closed at the end of its cell.")
            % (number + 1)
        ) from None


def _keep_quotes(raw_row: str) -> str:
    """Many programs write TSV without quoting, so that a cell can be `"Heroes" LP`."""
    if '"' not in raw_row:
        return raw_row
    return _QUOTED_START.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', raw_row)


def _find_header(rows: Iterable[Row]) -> Header:
    best = Header(0, 0, 0)
    for above, row in enumerate(islice(rows, HEADER_WITHIN_ROWS)):
        texts = [text for cell in row[:MAX_COLUMNS] if (text := text_of(cell))]
        header = Header(len(roles_named(texts)), len(texts), above)
        if _likeness(header) > _likeness(best):
            best = header
    return best


def _likeness(header: Header) -> tuple[bool, int, int]:
    # A title such as "Stock" is no header, though it is a column's name.
    return header.width > 1, header.roles, header.width


def _table(rows: Iterable[Row], header: Header, commas: bool = False) -> Table:
    rest = islice(rows, header.rows_above, None)
    names = next(rest, ())
    if len(names) > MAX_COLUMNS:
        raise UnreadableFile(_("A stock file may have at most %d columns.") % MAX_COLUMNS)
    below: list[Row] = []
    blank, empty_rows, cells = ("",) * len(names), 0, 0
    for row in rest:
        if row.count("") == len(row):  # those at the end do not count
            empty_rows += 1
        else:
            cells += len(names) * empty_rows + max(len(names), len(row))
            below += [blank] * empty_rows
            below.append(row + blank[len(row) :])
            empty_rows = 0
        if len(below) > MAX_ROWS or cells > MAX_CELLS or empty_rows > ROWS_IN_A_SPREADSHEET:
            raise UnreadableFile(
                _("A stock file may have at most %(rows)s rows and %(cells)s cells.")
                % {"rows": f"{MAX_ROWS:,}", "cells": f"{MAX_CELLS:,}"}
            )
    if not any(text_of(cell) for row in below for cell in row):
        raise UnreadableFile(_("The file needs a row of column names, and stock below it."))
    named = max((n for n, name in enumerate(names, 1) if text_of(name)), default=0)
    unnamed = named if commas and named < len(names) else 0
    return Table(_distinct(names), below, header.rows_above + 2, unnamed)


def _distinct(names: Sequence[Cell]) -> list[str]:
    headers: list[str] = []
    for number, cell in enumerate(names, 1):
        name = " ".join(text_of(cell).split())[:200]
        headers.append(name if name and name not in headers else f"{name} (#{number})".strip())
    return headers
