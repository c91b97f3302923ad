"""The reader commits first: a wrong suggestion on screen sways even experienced readers."""

import sqlalchemy as sa

from mammorank.accounts.roles import Caller
from mammorank.records import tables as t


def is_blind(connection: sa.Connection, caller: Caller, lesion_id: str) -> bool:
    """Whether to withhold all that comes from the model or the pathology for this lesion."""
    if not caller.reads_blind:
        return False
    own = sa.exists().where(t.reads.c.lesion_id == lesion_id, t.reads.c.recorded_by == caller.name)
    return not connection.scalar(sa.select(own))


def has_seen(connection: sa.Connection, caller: Caller, lesion_id: str) -> bool:
    """Whether the caller could have seen an answer for any of its ROIs, under whichever lesion."""
    if not caller.reads_blind:
        return True
    here, roi, revision, anywhere = (
        each.alias() for each in (t.filings, t.rois, t.rois, t.filings)
    )
    earlier_read = sa.exists().where(
        here.c.lesion_id == lesion_id,
        roi.c.id == here.c.roi_id,
        revision.c.instance_uid == roi.c.instance_uid,
        revision.c.box == roi.c.box,
        anywhere.c.roi_id == revision.c.id,
        t.reads.c.lesion_id == anywhere.c.lesion_id,
        t.reads.c.recorded_by == caller.name,
    )
    looks = t.access_log.c  # from a time of concurrent reading, or in another role
    shown = sa.exists().where(
        looks.lesion_id == lesion_id, looks.recorded_by == caller.name, looks.revealed
    )
    return bool(connection.scalar(sa.select(earlier_read | shown)))
