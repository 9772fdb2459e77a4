"""Released migrations import this module, so it stays under this name."""

from typing import Any
from uuid import UUID

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper


class HexIdField(models.Field[str, str]):
    """32 hex digits: a plain `str` in Python, and sixteen bytes in PostgreSQL."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "UUIDField"

    def to_python(self, value: Any) -> str | None:
        parsed = models.UUIDField().to_python(value)
        return None if parsed is None else str(parsed.hex)

    def get_db_converters(self, connection: BaseDatabaseWrapper) -> list[Any]:
        return [_to_hex]


def as_hex(stored: UUID | str) -> str:
    return stored if isinstance(stored, str) else stored.hex


def _to_hex(stored: UUID | None, *context: object) -> str | None:
    return None if stored is None else as_hex(stored)
