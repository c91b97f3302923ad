"""Each category's closed-window rate and interval, drawn against its BI-RADS band."""

import io

import numpy as np
from matplotlib.figure import Figure

from mammorank.audit.categories import Verdict
from mammorank.audit.report import Report

SIZE_INCHES = (7.2, 2.1)
DESCRIPTION = "Closed-window malignancy rates with 95% intervals, against the BI-RADS bands"
COLOURS = {Verdict.WITHIN: "#1b6b45", Verdict.OUTSIDE: "#b3261e", Verdict.INCONCLUSIVE: "#4a5560"}

_TICKS = np.array([0, 2, 10, 25, 50, 75, 90, 95, 100])


def draw(report: Report) -> bytes:
    """A PNG. The axis is arcsine, which opens out both ends, where the narrow bands are."""
    figure = Figure(SIZE_INCHES, layout="constrained")
    axes = figure.subplots()
    for row, each in enumerate(report.by_birads.values()):
        low, high = _position(each.band)
        label = "Rate that BI-RADS expects" if row == 0 else None
        axes.barh(row, high - low, left=low, height=0.64, color="#d5e8dc", label=label)
        if each.closed_interval and each.closed_rate is not None:
            colour = COLOURS[each.verdict]
            axes.plot(_position(each.closed_interval), [row, row], color=colour, linewidth=2)
            axes.plot(_position(each.closed_rate), row, "o", color=colour, clip_on=False)
    axes.set_yticks(range(4), [f"BI-RADS {category}" for category in report.by_birads])
    axes.set_xticks(_position(_TICKS / 100), [f"{tick}%" for tick in _TICKS])
    axes.set(xlim=(-0.01, np.pi / 2 + 0.01), ylim=(3.6, -0.6), axisbelow=True)
    axes.set_xlabel("Malignant among closed windows, with exact 95% interval", fontsize=8)
    axes.tick_params(labelsize=8, length=0)
    axes.grid(axis="x", color="#e6e9ec")
    axes.spines[:].set_visible(False)
    figure.legend(loc="outside upper right", fontsize=8, frameon=False, borderpad=0)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=200, metadata={"Software": None})
    return file.getvalue()


def _position(rate: object) -> np.ndarray:
    return np.asarray(np.arcsin(np.sqrt(np.asarray(rate, float))))
