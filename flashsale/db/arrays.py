"""Many plain values in one parameter: an array in PostgreSQL, and a JSON text in SQLite."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
from django.db import connection, models

_ESCAPED_CONTROL = re.compile(r"\\[bfnrtu]")


def as_json(values: Collection[Any]) -> str:
    return msgspec.json.encode(values).decode()


def as_array(json: str) -> Any:
    # Unless it has a control character, a JSON array differs from PostgreSQL's only in brackets.
    if "\\" in json and _ESCAPED_CONTROL.search(json):
        return msgspec.json.decode(json)
    return f"{{{json[1:-1]}}}"


def array_type(field: "models.Field[Any, Any]") -> str:
    # Without its length: a cast would cut text that is too long, where the column refuses it.
    element_type, _, _ = str(field.cast_db_type(connection)).partition("(")
    return f"{element_type}[]"
