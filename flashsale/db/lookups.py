"""Looking many values up in one query."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

from django.db import connection, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.sql.compiler import SQLCompiler

from flashsale.db.arrays import array_type, as_array, as_json


class Among(models.Lookup[Any]):
    """`field__among=values` is `__in`, with the values in one parameter."""

    lookup_name = "among"
    prepare_rhs = False

    def __init__(self, lhs: Any, rhs: Collection[Any]) -> None:
        super().__init__(lhs, as_json(rhs))

    def as_sqlite(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Any:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} IN (SELECT value FROM json_each(%s))", (*params, _parameter(self.rhs))

    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Any:
        column, params = self.process_lhs(compiler, connection)
        # As a subquery, so that the planner neither weighs each value nor gives up on the index.
        array = array_type(self.lhs.output_field)
        return f"{column} = ANY((SELECT (%s)::{array})::{array})", (*params, _parameter(self.rhs))


class CompiledOnce:
    """A `values_list` whose last parameter is an `Among`, for a query that every batch makes.

    Django takes several times as long to compile one as the database takes to answer it. Values
    come as the driver gives them.
    """

    def __init__(self, query: Callable[[Collection[Any]], "models.QuerySet[Any, Any]"]) -> None:
        self._query = query

    def __call__(self, values: Collection[Any]) -> list[Any]:
        sql, (*fixed, _) = self._compiled
        with connection.cursor() as cursor:
            cursor.execute(sql, [*fixed, _parameter(as_json(values))])
            return list(cursor.fetchall())

    @cached_property
    def _compiled(self) -> tuple[str, tuple[Any, ...]]:
        return self._query(()).query.sql_with_params()


def _parameter(json: str) -> Any:
    return json if connection.vendor == "sqlite" else as_array(json)
