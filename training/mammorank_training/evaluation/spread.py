"""A comparison's figures over its seeds, as a table, JSON and a plot."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mammorank_training.evaluation.markdown import table
from mammorank_training.evaluation.ordinal import HEADINGS

Runs = Mapping[str, Sequence[Mapping[str, float]]]
"""For each method, each seed's figures."""

_PLOTTED = ("mze", "mae", "qwk", "tnr_at_tpr95")


def as_table(runs: Runs) -> str:
    def cell(mean: float, deviation: float) -> object:
        return mean if np.isnan(deviation) else f"{mean:.3f} ± {deviation:.3f}"

    rows = [[name, *(cell(*_spread(each, key)) for key in HEADINGS)] for name, each in runs.items()]
    return table(["Method", *HEADINGS.values()], rows)


def as_json(runs: Runs) -> str:
    """A line for each method. `mae` is the mean over seeds, and `mae_sd` their deviation."""
    lines = []
    for name, each in runs.items():
        figures = {
            f"{key}{suffix}": None if np.isnan(value) else round(value, 4)
            for key in HEADINGS
            for suffix, value in zip(("", "_sd"), _spread(each, key), strict=True)
        }
        lines.append(json.dumps({"method": name, "seeds": len(each), **figures}))
    return "\n".join(lines)


def draw(runs: Runs, title: str, path: Path) -> None:
    figure = Figure((10, 1.2 + 0.28 * len(runs)), layout="constrained")
    figure.suptitle(f"{title}. A dot for each seed, and a bar at their mean.", fontsize=10)
    for key, axes in zip(_PLOTTED, figure.subplots(1, len(_PLOTTED), sharey=True), strict=True):
        for row, each in enumerate(runs.values()):
            values = [figures[key] for figures in each]
            axes.plot(values, [row] * len(values), "o", color="#1f5f99", alpha=0.3, mew=0)
            axes.plot(np.mean(values), row, "|", color="black", markersize=14, mew=2)
        axes.set(xlabel=HEADINGS[key], ylim=(len(runs) - 0.5, -0.5))
        axes.set_yticks(range(len(runs)), list(runs))
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


def _spread(seeds: Sequence[Mapping[str, float]], key: str) -> tuple[float, float]:
    values = [figures[key] for figures in seeds]
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else np.nan
