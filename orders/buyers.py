"""Finding the orders of many buyers in one query."""

from collections.abc import Collection
from typing import Any

from django.db import connection

from flashsale.db.arrays import as_json
from orders.models import id_ranges_of

# One look into the primary key for each range. Left any choice, a planner whose statistics are from
# before the rush would read every order; OFFSET and CROSS JOIN leave it none.
_THEIRS = {
    "postgresql": """
        SELECT found.* FROM json_array_elements(%s::json) AS wanted, LATERAL (
            SELECT * FROM orders_order
            WHERE id BETWEEN (wanted->>1)::uuid AND (wanted->>2)::uuid AND buyer = wanted->>0
            OFFSET 0
        ) AS found
    """,
    "sqlite": """
        SELECT found.* FROM json_each(%s) AS wanted CROSS JOIN orders_order AS found
        WHERE found.id BETWEEN json_extract(value, '$[1]') AND json_extract(value, '$[2]')
        AND buyer = json_extract(value, '$[0]')
    """,
}


def select_orders_of(buyers: Collection[str], select: str) -> list[Any]:
    """The rows of a SELECT from `theirs`, which has these buyers' orders."""
    ranges = as_json(id_ranges_of(buyers))
    with connection.cursor() as cursor:
        cursor.execute(f"WITH theirs AS ({_THEIRS[connection.vendor]}) {select}", [ranges])
        return list(cursor.fetchall())
