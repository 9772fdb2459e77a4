"""Tables to download."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import islice

from defusedcsv import csv
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from flashsale.db.deadlines import long_read

ROWS_PER_PIECE = 1000


def csv_response(
    filename: str, header: Sequence[object], rows: Iterable[Iterable[object]]
) -> StreamingHttpResponse:
    """A CSV file that is sent as its rows come, and in which no cell can become a formula."""
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return StreamingHttpResponse(
        _pieces(header, rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


def _pieces(header: Sequence[object], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    yield BOM_UTF8 + _encode([header])  # without the mark, Excel garbles accents
    with long_read():
        remaining = iter(rows)
        while piece := _encode(islice(remaining, ROWS_PER_PIECE)):
            yield piece


def _encode(rows: Iterable[Iterable[object]]) -> bytes:
    text = StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_guard, row) for row in rows)
    return text.getvalue().encode()


def _guard(cell: object) -> object:
    # Spreadsheets skip white space before a formula, and defusedcsv does not.
    return f"'{cell}" if isinstance(cell, str) and cell[:1].isspace() else cell
