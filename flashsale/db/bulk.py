"""Thousands of plain values in one statement, handed to the database in a few parameters.

Django and psycopg prepare values one by one, in Python, which costs more than twice what
PostgreSQL needs to store them. Everything here takes only plain values: no expressions.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from django.db import IntegrityError, connection, models
from django.db.models.base import ModelState

from flashsale.db.arrays import array_type, as_array, as_json
from flashsale.db.lookups import Among

ModelT = TypeVar("ModelT", bound=models.Model)
Names = tuple[str, ...]
Rows = Sequence[Sequence[Any]]
Columns = Sequence[Sequence[Any]]


class RowsMissing(IntegrityError):
    """Rows that were to be updated have been removed."""


class BulkQuerySet(models.QuerySet[ModelT]):
    def build(self, rows: Iterable[dict[str, Any]]) -> list[ModelT]:
        """Unsaved objects, without the cost of `__init__`. Each takes over a dict of all fields."""
        model, objects = self.model, []
        for row in rows:
            row["_state"] = ModelState()
            new = model.__new__(model)
            new.__dict__ = row
            objects.append(new)
        return objects

    def bulk_create(self, objs: Iterable[ModelT], *options: Any, **named: Any) -> list[ModelT]:
        """One INSERT, bound by column. With any option, it is Django's own.

        Objects must have their primary and foreign keys set. `pre_save` is not run.
        """
        if options or named:
            return super().bulk_create(objs, *options, **named)
        objects = list(objs)
        insert_rows(self.model, *_names_and_rows(self.model, objects))
        database = self.db
        for each in objects:
            each._state.adding, each._state.db = False, database
        return objects


def insert_rows(model: type[models.Model], names: Names, rows: Rows) -> None:
    """One INSERT. Each row holds the values of the named fields."""
    if rows:
        statements = _statements(model, names)
        statements.run(statements.insert, rows)


def insert_unless_there(model: type[ModelT], objects: Sequence[ModelT]) -> None:
    """One INSERT, which leaves out the objects that would break a unique constraint."""
    if objects:
        names, rows = _names_and_rows(model, objects)
        statements = _statements(model, names)
        # Without a WHERE, SQLite takes the ON for that of a join.
        sql = f"{statements.insert} WHERE true ON CONFLICT DO NOTHING"
        statements.run(sql, rows)


def update_rows(model: type[models.Model], names: Names, rows: Rows) -> None:
    """One merged UPDATE. Each row is a primary key followed by the values of the named fields.

    `bulk_update` would build a CASE for every row and field, which is many times slower.
    """
    if rows:
        statements = _statements(model, (model._meta.pk.attname, *names))
        if statements.run(statements.update, rows) != len(rows):
            raise RowsMissing(f"Rows of {model._meta.db_table} have been removed")


def delete_rows(model: type[models.Model], keys: Collection[Any]) -> int:
    """One DELETE, with no cascade and no signal. `delete()` would first load each row."""
    table, key = model._meta.db_table, model._meta.pk
    compiler = model._default_manager.all().query.get_compiler(connection=connection)
    condition, parameters = compiler.compile(Among(key.get_col(table), keys))
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {table} WHERE {condition}", parameters)
        return int(cursor.rowcount)


class _Statements:
    """Write rows of these fields, which they select from arrays, or in SQLite from JSON."""

    def __init__(self, model: type[models.Model], names: Names) -> None:
        quote = connection.ops.quote_name
        by_name = {field.attname: field for field in model._meta.concrete_fields}
        self._fields = {quote(str(by_name[name].column)): by_name[name] for name in names}
        self._array_types = [array_type(field) for field in self._fields.values()]

        table = quote(model._meta.db_table)
        key, *others = self._fields
        assignments = ", ".join(f"{name} = new.{name}" for name in others)
        self.insert = f"INSERT INTO {table} ({', '.join(self._fields)}) {{}}"
        self.update = (
            f"UPDATE {table} SET {assignments} FROM ({{}}) new WHERE {table}.{key} = new.{key}"
        )

    def run(self, statement: str, rows: Rows) -> int:
        first, *others = zip(*rows, strict=True)
        # In a rush most columns have one value for all rows, which is then sent and parsed once.
        columns = [first, *(column[:1] if _is_constant(column) else column for column in others)]
        select = self._from_json if connection.vendor == "sqlite" else self._from_arrays
        sql, parameters = select(columns, len(rows))
        with connection.cursor() as cursor:
            cursor.execute(statement.format(sql), parameters)
            return int(cursor.rowcount)

    def _from_arrays(self, columns: Columns, row_count: int) -> tuple[str, list[Any]]:
        selected = []
        for name, kind, values in zip(self._fields, self._array_types, columns, strict=True):
            if len(values) == row_count:
                selected.append(f"UNNEST((%s)::{kind}) {name}")
            else:
                selected.append(f"((%s)::{kind})[1] {name}")
        return f"SELECT {', '.join(selected)}", [as_array(as_json(values)) for values in columns]

    def _from_json(self, columns: Columns, row_count: int) -> tuple[str, list[Any]]:
        adapt = connection.ops.adapt_datetimefield_value
        selected, constants = [], []
        varying: list[Sequence[Any]] = []
        for (name, field), values in zip(self._fields.items(), columns, strict=True):
            if isinstance(field, models.DateTimeField):
                values = [moment and adapt(moment) for moment in values]
            if len(values) == row_count:
                selected.append(f"json_extract(value, '$[{len(varying)}]') {name}")
                varying.append(values)
            else:
                selected.append(f"json_extract(%s, '$[0]') {name}")
                constants.append(as_json(values))
        rows = as_json(list(zip(*varying, strict=True)))
        return f"SELECT {', '.join(selected)} FROM json_each(%s)", [*constants, rows]


_statements = cache(_Statements)


def _names_and_rows(model: type[ModelT], objects: Sequence[ModelT]) -> tuple[Names, Rows]:
    names = tuple(field.attname for field in model._meta.concrete_fields)
    return names, list(map(attrgetter(*names), objects))


def _is_constant(column: Sequence[Any]) -> bool:
    return column.count(column[0]) == len(column)
