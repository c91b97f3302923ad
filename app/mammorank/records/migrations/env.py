"""Alembic's entry point. `Database` supplies the connection, inside its own transaction."""

from alembic import context

from mammorank.records.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
