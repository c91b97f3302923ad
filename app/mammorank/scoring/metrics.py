"""How good a set of answers is."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


def mze(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Mean zero-one error: the share of wrong categories."""
    return float(np.mean(np.not_equal(truth, predicted)))


def mae(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Mean absolute error, in categories."""
    return float(np.mean(np.abs(np.subtract(truth, predicted))))


def qwk(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Cohen's kappa with quadratic weights. NaN when both sides give one and the same category."""
    a, b = np.asarray(truth, float), np.asarray(predicted, float)
    by_chance = a.var() + b.var() + (a.mean() - b.mean()) ** 2
    return float(1 - np.mean((a - b) ** 2) / by_chance) if by_chance else np.nan


def auc(malignant: ArrayLike, score: ArrayLike) -> float:
    """Area under the ROC curve, ties counting half. NaN without both outcomes."""
    cancer, scores = np.asarray(malignant, bool), np.asarray(score, float)
    cancers, others = scores[cancer], np.sort(scores[~cancer])
    if not (cancers.size and others.size) or np.isnan(scores).any():
        return np.nan
    below, not_above = (np.searchsorted(others, cancers, side) for side in ("left", "right"))
    return float((below + not_above).mean() / (2 * others.size))


def tnr_at_tpr(positive: ArrayLike, score: ArrayLike, rate: float = 0.95) -> float:
    """The true-negative rate at the highest threshold that catches `rate` of the positives."""
    truth, scores = np.asarray(positive, bool), np.asarray(score, float)
    if truth.all() or not truth.any():
        return np.nan
    return float(np.mean(scores[~truth] < threshold_catching(scores[truth], rate)))


def threshold_catching(scores: ArrayLike, rate: float) -> float:
    """The highest score that `rate` of these reach."""
    ranked = np.sort(np.asarray(scores, float))
    return float(ranked[int(len(ranked) * (1 - rate) + 1e-9)])


def calibration_error(malignant: ArrayLike, probability: ArrayLike, bins: int = 10) -> float:
    """Expected calibration error over bins of equal width."""
    p = np.asarray(probability, float)
    if not p.size or np.isnan(p).any():
        return np.nan
    gaps = np.bincount(np.minimum(p * bins, bins - 1).astype(int), np.asarray(malignant) - p)
    return float(np.abs(gaps).sum() / len(p))


def exact_interval(count: int, total: int) -> tuple[float, float]:
    """The Clopper-Pearson 95% interval of `count / total`."""
    low = special.betaincinv(count, total - count + 1, 0.025) if count else 0.0
    high = special.betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return float(low), float(high)
