"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import os
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from mammorank.errors import SetupError
from mammorank.records.engines import engine_for
from mammorank.settings import Settings

REVISION = "2"
"""The newest migration. Naming it here spares most starts the import of Alembic."""

MIGRATIONS = Path(__file__).with_name("migrations")

Row = sa.Row[*tuple[Any, ...]]
Query = sa.Select[*tuple[Any, ...]]

_SNAPSHOT: dict[str, Any] = {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}
_LOCK = sa.text("SELECT pg_advisory_xact_lock(hashtextextended(:subject, 0))")


class Database:
    """Opening one creates it, or brings it up to date."""

    def __init__(self, settings: Settings) -> None:
        try:
            self._engine = engine_for(settings)
            self._is_sqlite = self._engine.dialect.name == "sqlite"
            self._turn = threading.Lock()
            self._migrate()
        except (OSError, sa.exc.SQLAlchemyError) as error:
            cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
            raise SetupError(
                f"Cannot open the database: {str(cause).splitlines()[0]}. "
                "Check MAMMORANK_DATA_DIR or MAMMORANK_DATABASE_URL."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent snapshot."""
        with self._engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(**_SNAPSHOT)
            yield connection
            if not self._is_sqlite:
                connection.commit()  # a rollback would discard the prepared statements

    @contextmanager
    def write(self, subject: str) -> Iterator[sa.Connection]:
        """A transaction, durable on exit, that has `subject` to itself across all replicas."""
        # SQLite's own waiting sleeps in growing steps; a lock hands over at once.
        with self._turn if self._is_sqlite else nullcontext(), self._engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(_LOCK, {"subject": subject})
            yield connection

    def forget_deleted_rows(self) -> None:
        """SQLite overwrites them, but its log holds earlier pages. PostgreSQL vacuums itself."""
        if self._is_sqlite:
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self) -> None:
        with self.read() as connection:
            if _revision(connection) == REVISION:
                return
        from alembic import command, config

        with self.write("schema") as connection:
            if int(_revision(connection) or 0) > int(REVISION):
                raise SetupError("The database was made by a later release. Upgrade Mammorank.")
            options = config.Config(attributes={"connection": connection})
            options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(options, "head")


def new_id() -> str:
    """Unguessable, yet rising with time, so that indexes grow at one end."""
    return str(uuid.UUID(bytes=(time.time_ns() // 10**6).to_bytes(6) + os.urandom(10)))


def in_chunks(keys: Iterable[str], size: int = 2000) -> Iterator[list[str]]:
    """By default, few enough at a time for an IN clause."""
    ordered = sorted(keys)
    return (ordered[start : start + size] for start in range(0, len(ordered), size))


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
