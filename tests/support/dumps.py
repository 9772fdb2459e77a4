"""A whole database as SQL text, from and to a connection by psycopg or sqlite3."""

import sqlite3
import subprocess
from contextlib import closing
from typing import Any

from tests.support.services import postgres_programs


def dump(connection: Any) -> str:
    with closing(connection):
        if isinstance(connection, sqlite3.Connection):
            return "\n".join(connection.iterdump()) + "\n"
        programs = postgres_programs()
        assert programs, "PostgreSQL is not installed"
        to = connection.info
        sql = subprocess.check_output(
            [programs / "pg_dump", "--inserts", "--no-owner", "--username", to.user, to.dbname],
            env={"PGHOST": to.host, "PGPORT": str(to.port), "PGPASSWORD": to.password},
            text=True,
        )
    comments_and_psql_commands = ("--", "\\restrict", "\\unrestrict")
    lines = filter(None, sql.splitlines())
    return "".join(f"{line}\n" for line in lines if not line.startswith(comments_and_psql_commands))


def restore(connection: Any, sql: str) -> None:
    with closing(connection):
        if isinstance(connection, sqlite3.Connection):
            # Processes that start together cannot all switch to it.
            connection.execute("PRAGMA journal_mode=WAL")
            connection.executescript(sql)
        else:
            connection.execute(sql)
