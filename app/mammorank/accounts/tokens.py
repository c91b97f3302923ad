"""Bearer tokens. Only a hash is kept: with 256 random bits, it needs no salt or stretching."""

import hashlib
import secrets
import time

import sqlalchemy as sa

from mammorank.accounts.roles import Caller, Role
from mammorank.records.database import Database, Row
from mammorank.records.tables import now, tokens

_REMEMBERED_SECONDS = 0.25

_LIVE = tokens.c.revoked_at.is_(None)
_HOLDER = sa.select(*tokens.c["name", "role"]).where(tokens.c.sha256 == sa.bindparam("hash"), _LIVE)


def create_token(database: Database, holder: Caller, *, by: str) -> str:
    token = f"mrk_{secrets.token_urlsafe(32)}"
    with database.write("tokens") as connection:
        row = {"name": holder.name, "role": holder.role, "sha256": digest(token), "recorded_by": by}
        connection.execute(tokens.insert(), row)
    return token


class Holders:
    """Who holds each token. An answer is kept for a moment, which revoking waits out."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lately: dict[str, tuple[Caller, float]] = {}

    def remembered(self, token: str) -> Caller | None:
        holder, until = self._lately.get(digest(token), (None, 0))
        return holder if time.monotonic() < until else None

    def look_up(self, token: str) -> Caller | None:
        until = time.monotonic() + _REMEMBERED_SECONDS
        with self._database.read() as connection:
            row = connection.execute(_HOLDER, {"hash": digest(token)}).first()
        if not row:
            return None
        self._lately[digest(token)] = (holder := Caller(row.name, Role(row.role)), until)
        return holder


def live_tokens(database: Database) -> list[Row]:
    query = sa.select(*tokens.c["name", "role", "recorded_at"]).where(_LIVE).order_by(tokens.c.seq)
    with database.read() as connection:
        return list(connection.execute(query))


def revoke_tokens(database: Database, name: str) -> int:
    """Revoke every token of that name, and say how many there were."""
    with database.write("tokens") as connection:
        revoke = tokens.update().where(tokens.c.name == name, _LIVE).values(revoked_at=now())
        count = connection.execute(revoke).rowcount
    time.sleep(_REMEMBERED_SECONDS)  # until no process remembers them
    return count


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
