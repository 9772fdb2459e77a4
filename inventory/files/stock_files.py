"""Uploaded stock files, kept privately between the preview and its approval."""

import uuid
from pathlib import PurePath
from typing import NamedTuple

from django.core.files import File

from flashsale.db import clock
from flashsale.db.pacing import turns
from inventory.models import StockFilePart

PART_BYTES = 2**20
MAX_NAME_LENGTH = 60  # it goes into the stock change's note


class StockFile(NamedTuple):
    name: str
    content: bytes


def keep(file: File[bytes]) -> uuid.UUID:
    upload, now, path = uuid.uuid4(), clock.now(), PurePath(file.name or "")
    name = (path.stem[: MAX_NAME_LENGTH - len(path.suffix)] + path.suffix)[:MAX_NAME_LENGTH]
    file.seek(0)
    for content, _turn in zip(iter(lambda: file.read(PART_BYTES), b""), turns(), strict=False):
        StockFilePart.objects.create(
            upload=upload, file_name=name, uploaded_at=now, content=content
        )
    return upload


def find(upload: uuid.UUID) -> StockFile | None:
    parts = list(StockFilePart.objects.filter(upload=upload).order_by("pk"))
    if not parts:
        return None
    return StockFile(parts[0].file_name, b"".join(part.content for part in parts))


def discard(upload: uuid.UUID) -> None:
    StockFilePart.objects.filter(upload=upload).delete()
