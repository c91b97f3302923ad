import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, roc_auc_score, roc_curve
from statsmodels.stats.proportion import proportion_confint

from mammorank.scoring import metrics

pairs = st.lists(st.tuples(st.integers(2, 5), st.integers(2, 5)), min_size=2, max_size=40)


@given(pairs)
def test_kappa_agrees_with_scikit_learn(rows):
    truth, predicted = zip(*rows, strict=True)
    assume(len({*truth, *predicted}) > 1)
    expected = cohen_kappa_score(truth, predicted, labels=[2, 3, 4, 5], weights="quadratic")
    assert metrics.qwk(truth, predicted) == pytest.approx(expected, abs=1e-9)


@given(pairs)
def test_auc_agrees_with_scikit_learn(rows):
    malignant, scores = [truth > 3 for truth, _ in rows], [score for _, score in rows]
    assume(len(set(malignant)) == 2)
    assert metrics.auc(malignant, scores) == pytest.approx(roc_auc_score(malignant, scores))


@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_exact_intervals_agree_with_statsmodels(count, rest):
    assume(count + rest)
    expected = proportion_confint(count, count + rest, method="beta")
    assert metrics.exact_interval(count, count + rest) == pytest.approx(expected)


def test_it_takes_183_lesions_without_a_cancer_to_get_below_two_percent():
    assert metrics.exact_interval(0, 183)[1] < 0.02 < metrics.exact_interval(0, 182)[1]


def test_errors_and_calibration_on_worked_numbers():
    assert metrics.mze([2, 3, 5, 4], [2, 4, 2, 4]) == 0.5
    assert metrics.mae([2, 3, 5, 4], [2, 4, 2, 4]) == 1
    assert metrics.calibration_error([0, 1, 1, 1], [0.25, 0.25, 1, 1]) == pytest.approx(0.125)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 30)), min_size=2, max_size=80))
def test_the_true_negative_rate_is_the_best_on_the_roc_curve_at_95_percent(pairs):
    positive, score = zip(*pairs, (True, 9), (False, 9), strict=True)
    false_rate, true_rate, _ = roc_curve(positive, score, drop_intermediate=False)
    best = 1 - false_rate[true_rate >= 0.95].min()
    assert metrics.tnr_at_tpr(positive, score) == pytest.approx(best)
