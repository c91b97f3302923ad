"""A report as one page that needs nothing beside it."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

from mammorank.audit.categories import Verdict
from mammorank.audit.render import chart
from mammorank.audit.render.cells import is_text, written
from mammorank.audit.render.outline import TITLE, outline, subtitle
from mammorank.audit.report import Report


def render(report: Report) -> bytes:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("report.html").render(
        report=report,
        title=TITLE,
        subtitle=subtitle(report),
        sections=outline(report),
        chart=base64.b64encode(chart.draw(report)).decode(),
        chart_description=chart.DESCRIPTION,
        colour=lambda cell: isinstance(cell, Verdict) and chart.COLOURS[cell],
        is_text=is_text,
        written=written,
    )
    return page.encode()
