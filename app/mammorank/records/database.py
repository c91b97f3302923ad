"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import os
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from pydantic_core import from_json, to_json
from sqlalchemy.dialects import postgresql, sqlite

from mammorank.errors import SetupError
from mammorank.settings import Settings

REVISION = "2"
"""The newest migration. Naming it here spares most starts the import of Alembic."""

MIGRATIONS = Path(__file__).with_name("migrations")

Row = sa.Row[*tuple[Any, ...]]
Query = sa.Select[*tuple[Any, ...]]

_SQLITE_PRAGMAS = (
    "busy_timeout=60000",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",
    "page_size=16384",  # fewer writes for an ROI's pixels
)
_POSTGRESQL_SETTINGS = (
    "random_page_cost=1.1",  # the default is for spinning disks, and scans where an index is faster
    "cursor_tuple_fraction=1",  # we read a cursor to its end
)
_SNAPSHOT: dict[str, Any] = {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}
_LOCK = sa.text("SELECT pg_advisory_xact_lock(hashtextextended(:subject, 0))")
_MANY_ROWS = 2000


class Database:
    """Opening one creates it, or brings it up to date."""

    def __init__(self, settings: Settings) -> None:
        try:
            self._engine = _engine(settings)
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


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _engine(settings: Settings) -> sa.Engine:
    if settings.database_url:
        url = sa.make_url(settings.database_url.get_secret_value())
    else:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        url = sa.URL.create("sqlite", database=str(settings.data_dir / "mammorank.db"))
    # Parameters are hidden because errors would otherwise quote patients' ids.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": 24}
    options["pool_use_lifo"] = True  # the connection last used has the pages still in its cache
    options["json_deserializer"] = from_json  # an audit reads a value for every ROI
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _on_postgresql(url, options)
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SetupError("MAMMORANK_DATABASE_URL must name PostgreSQL or an SQLite file.")
    return _on_sqlite(url, options)


def _on_postgresql(url: sa.URL, options: dict[str, Any]) -> sa.Engine:
    url = url.set(drivername="postgresql+psycopg")
    engine = sa.create_engine(url, pool_pre_ping=True, **options)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for setting in _POSTGRESQL_SETTINGS:
            connection.execute(f"SET {setting}")
        connection.commit()

    return engine


def _on_sqlite(url: sa.URL, options: dict[str, Any]) -> sa.Engine:
    if not (path := Path(url.database or "")).exists():
        path.touch(mode=0o600)
    engine = sa.create_engine(url, **options)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # we issue BEGIN ourselves
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    with engine.connect() as connection:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        except sa.exc.OperationalError:  # another start is switching it, and this does not wait
            time.sleep(1)
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    return engine
