"""A demonstration's database says so, wherever its cases are shown."""

import sqlalchemy as sa

from mammorank.records.tables import site


def banner(connection: sa.Connection) -> str:
    """What its cases really are. Empty at a real site."""
    return connection.scalar(sa.select(site.c.banner)) or ""
