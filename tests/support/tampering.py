"""Making the tests' own SQLite database refuse certain writes."""

from contextlib import contextmanager

from django.db import connection


def execute(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


@contextmanager
def refusing(event, condition="1"):
    """For instance "UPDATE ON orders_order" and "OLD.status = 'held'"."""
    refusal = "SELECT RAISE(ABORT, 'refused\nfor the test')"
    execute(f"CREATE TRIGGER refusing BEFORE {event} WHEN {condition} BEGIN {refusal}; END")
    try:
        yield
    finally:
        execute("DROP TRIGGER refusing")
