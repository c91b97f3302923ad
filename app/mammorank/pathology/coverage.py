"""The dates for which the site's pathology is known to be complete.

Only within them does "no cancer on record" mean anything: a dead feed must not turn cancers into
negatives. They come from the site's own statement, or from a feed that never fell silent.
"""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import NamedTuple, Self

import sqlalchemy as sa
from pydantic import model_validator

from mammorank.fields import Fields, PastDay
from mammorank.records import tables as t
from mammorank.records.database import Database

LONGEST_SILENCE = timedelta(days=45)
"""Between the biopsy dates of a feed that is working."""

REPORTING_LAG = timedelta(days=30)
"""Biopsies this close to a feed's latest may still be in the laboratory."""


class Span(NamedTuple):
    since: date
    through: date


class Completeness(Fields, frozen=True):
    """Every result for a biopsy between these dates has been sent."""

    since: PastDay
    through: PastDay

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since > self.through:
            raise ValueError("since must not be later than through")
        return self


def state_completeness(database: Database, statement: Completeness, *, by: str) -> None:
    """A statement replaces an earlier one with the same `since`, which is how to mend one."""
    with database.write("pathology") as connection:
        connection.execute(t.completeness.insert(), statement.model_dump() | {"recorded_by": by})


def load_coverage(connection: sa.Connection, until: datetime) -> list[Span]:
    statements = (
        sa.select(*t.completeness.c["since", "through"])
        .where(t.completeness.c.recorded_at < until)
        .order_by(t.completeness.c.seq)
    )
    stated = {since: Span(since, through) for since, through in connection.execute(statements)}
    days = connection.scalars(sa.select(t.feed_days.c.day).where(t.feed_days.c.recorded_at < until))
    return coverage(stated.values(), days)


def coverage(stated: Iterable[Span], feed_days: Iterable[date]) -> list[Span]:
    """Disjoint spans, in order."""
    runs = _merge((Span(day, day) for day in feed_days), LONGEST_SILENCE)
    fed = [Span(since, end) for since, last in runs if (end := last - REPORTING_LAG) >= since]
    return _merge([*stated, *fed], timedelta(days=1))


def _merge(spans: Iterable[Span], gap: timedelta) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.since - merged[-1].through <= gap:
            merged[-1] = Span(merged[-1].since, max(merged[-1].through, span.through))
        else:
            merged.append(span)
    return merged
