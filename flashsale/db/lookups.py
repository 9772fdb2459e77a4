from collections.abc import Collection
from typing import Any

from django.db import models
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
        return f"{column} IN (SELECT value FROM json_each(%s))", (*params, self.rhs)

    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Any:
        column, params = self.process_lhs(compiler, connection)
        # As a subquery, so that the planner neither weighs each value nor gives up on the index.
        array = array_type(self.lhs.output_field)
        return f"{column} = ANY((SELECT (%s)::{array})::{array})", (*params, as_array(self.rhs))
