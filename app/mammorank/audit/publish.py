"""A report as the bytes that someone asked for."""

from datetime import date

from mammorank.audit.archive import kept_report
from mammorank.audit.compile import compile_report
from mammorank.audit.render import Format, render
from mammorank.audit.report import Scope
from mammorank.records.database import Database
from mammorank.scoring.bundle import ModelIdentity


def publish_new(
    database: Database, model: ModelIdentity, scope: Scope, kind: Format, *, summary: bool
) -> bytes:
    report = compile_report(database, model, scope)
    return render(report.summary() if summary else report, kind)


def publish_kept(database: Database, as_of: date, kind: Format, *, summary: bool) -> bytes:
    report = kept_report(database, as_of)
    return render(report.summary() if summary else report, kind)
