"""The model card's confusion, ROC and calibration plots."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_curve

from mammorank.terms import CATEGORIES
from mammorank_training.evaluation.figures import Answers

_BLUE, _GREY = "#1f5f99", "#6b7680"


def draw(answers: Answers, path: Path) -> None:
    kinds = answers.kinds()
    figure = Figure((10, 3.2 * len(kinds)), layout="constrained")
    rows = figure.subplots(len(kinds), 3, squeeze=False)
    for kind, (confusion, roc, calibration) in zip(kinds, rows, strict=True):
        graded = answers.graded(kind)
        if len(graded):
            _confusion(confusion, graded, kind)
        graded = graded.proved()
        if len(set(graded.malignant)) == 2 and not np.isnan(graded.suspicion).any():
            _roc(roc, graded)
            _calibration(calibration, graded)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def _confusion(axes: Axes, answers: Answers, kind: str) -> None:
    counts = confusion_matrix(answers.assessed, answers.birads, labels=CATEGORIES)
    axes.imshow(counts, cmap="Blues", extent=(1.5, 5.5, 5.5, 1.5))
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if count > counts.max() / 2 else "black"
        axes.text(CATEGORIES[column], CATEGORIES[row], str(count), color=colour, ha="center")
    axes.set(xticks=CATEGORIES, yticks=CATEGORIES, xlabel="Model", ylabel="Radiologist")
    axes.set_title(kind.capitalize(), loc="left", fontweight="bold")


def _roc(axes: Axes, answers: Answers) -> None:
    axes.plot(*roc_curve(answers.malignant, answers.suspicion)[:2], color=_BLUE, label="Model")
    readers = roc_curve(answers.malignant, answers.assessed)[:2]
    axes.plot(*readers, "o--", color=_GREY, label="Radiologists")
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect=1)
    axes.legend(loc="lower right", frameon=False)


def _calibration(axes: Axes, answers: Answers) -> None:
    seen, said = calibration_curve(answers.malignant, answers.suspicion, strategy="quantile")
    axes.plot([0, 1], [0, 1], ":", color=_GREY)
    axes.plot(said, seen, "o-", color=_BLUE)
    axes.set(xlabel="Malignancy probability, by fifths", ylabel="Proved malignant", aspect=1)
