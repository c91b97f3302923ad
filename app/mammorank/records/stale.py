"""Every write that could change a work list says so here, in its own transaction."""

from collections.abc import Iterable

import sqlalchemy as sa

from mammorank.records import tables as t
from mammorank.records.database import in_chunks
from mammorank.records.inserts import insert_all

_LESIONS = t.stale.insert().from_select(
    ["patient_key", "lesion_id"],
    sa.select(*t.lesions.c["patient_key", "id"]).where(
        t.lesions.c.id.in_(sa.bindparam("ids", expanding=True))
    ),
)


def touch_lesions(connection: sa.Connection, lesion_ids: Iterable[str | None]) -> None:
    for chunk in in_chunks(set(filter(None, lesion_ids))):
        connection.execute(_LESIONS, {"ids": chunk})


def touch_patients(connection: sa.Connection, keys: Iterable[str]) -> None:
    insert_all(connection, t.stale, [{"patient_key": key, "lesion_id": ""} for key in set(keys)])
