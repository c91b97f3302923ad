import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mammorank_training.methods import METHODS, OhplAll
from mammorank_training.methods.ohplall import centroid_loss, point_losses
from mammorank_training.methods.stick_breaking import log_probabilities, smoothed_targets

LABELS = torch.tensor([4, 1, 2, 0, 4, 2, 1])
SCORES = torch.tensor([6.0, 3.1, 5.2, 1.0, 4.0, 2.2, 3.7])


def test_ohplall_gives_the_worked_example():
    assert centroid_loss(SCORES, LABELS, delta=1).item() == pytest.approx(2.8)
    assert point_losses(SCORES, LABELS, gamma=0.7).sum().item() == pytest.approx(3.34, abs=1e-5)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(-50, 50))
def test_ohplall_is_zero_when_the_scores_are_the_labels_with_any_gaps(labels, shift):
    labels = torch.tensor(labels)
    assert OhplAll(1, 6).loss(labels.double() + shift, labels).item() == pytest.approx(0, abs=1e-9)


def test_stick_breaking_gives_the_worked_numbers():
    assert log_probabilities(torch.zeros(1, 3)).exp()[0].tolist() == pytest.approx(
        [0.5, 0.25, 0.125, 0.125]
    )
    smoothed = smoothed_targets(torch.tensor([0]), 4, eta=0.15, tau=1)[0].tolist()
    assert smoothed == pytest.approx([0.9466, 0.0355, 0.0131, 0.0048], abs=1e-4)


@given(st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=6))
def test_stick_breaking_is_a_distribution_for_any_logits(logits):
    logs = log_probabilities(torch.tensor([logits]))
    assert logs.isfinite().all()
    assert logs.exp().sum().item() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("name", METHODS)
def test_a_batch_of_one_class_has_finite_gradients(name):
    method = METHODS[name](3, 4)
    method.loss(method(torch.ones(5, 3)), torch.full([5], 2)).backward()
    assert all(parameter.grad.isfinite().all() for parameter in method.parameters())
