"""The inserts that SQLite and PostgreSQL each do their own way."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.dialects import postgresql, sqlite

_MANY_ROWS = 2000


def insert_all(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Any number of rows, in order. PostgreSQL takes them as JSON: no bytes, and times in UTC."""
    if not rows:
        return
    if connection.dialect.name == "sqlite":
        connection.execute(table.insert(), rows)
        return
    insert = _from_json(table, tuple(rows[0]))
    for at in range(0, len(rows), _MANY_ROWS):
        connection.execute(insert, {"rows": to_json(rows[at : at + _MANY_ROWS]).decode()})
    if len(rows) >= _MANY_ROWS:  # uncounted, they would all be scanned for each patient's few
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name}")


@cache
def _from_json(table: sa.Table, names: tuple[str, ...]) -> sa.Executable:
    shape, given = sa.text(f"NULL::{table.name}"), sa.text("CAST(:rows AS json)")
    rows = sa.func.json_populate_recordset(shape, given).table_valued(*names)
    return table.insert().from_select(names, sa.select(rows))


def insert_if_new(connection: sa.Connection, table: sa.Table, **row: Any) -> bool:
    """Add the row unless a unique column already has its value."""
    return connection.execute(_if_new(table, connection.dialect.name), row).first() is not None


@cache
def _if_new(table: sa.Table, dialect: str) -> sa.Executable:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return insert.on_conflict_do_nothing().returning(*table.primary_key)
