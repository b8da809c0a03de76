import numpy as np
import pytest

from brmslike.errors import BrmslikeError
from brmslike.information import cross_entropy, entropy, kl_divergence


def test_entropy_of_known_distributions():
    assert entropy([0.7, 0.3]) == pytest.approx(0.6108643)
    assert entropy([0.25] * 4, base=2) == pytest.approx(2)
    assert entropy([1 / 3, 1 / 3, 1 / 3, 0]) == pytest.approx(np.log(3))
    assert entropy([[0.5, 0.5], [1, 0]]) == pytest.approx([np.log(2), 0])


def test_divergence_and_cross_entropy_follow_their_definitions():
    p, q = np.array([0.2, 0.3, 0.5]), np.array([0.8, 0.15, 0.05])
    assert kl_divergence(p, q) == pytest.approx(np.sum(p * np.log(p / q)))
    assert cross_entropy(p, q, base=2) == pytest.approx(-np.sum(p * np.log2(q)))
    assert kl_divergence(p, [p, q]) == pytest.approx([0, kl_divergence(p, q)])


def test_ruling_out_a_possible_event_is_infinitely_wrong():
    assert kl_divergence([0.5, 0.5], [1, 0]) == np.inf
    assert kl_divergence([1, 0], [0.5, 0.5]) == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: entropy([70, 30]), "sums to 100"),
        (lambda: entropy([]), "sums to 0"),
        (lambda: entropy([1.5, -0.5]), "negative"),
        (lambda: entropy([np.nan, 1]), "missing"),
        (lambda: entropy(["a"]), "array of probabilities"),
        (lambda: entropy([1], base=1), "base"),
        (lambda: kl_divergence([0.5, 0.5], [1]), "same events"),
    ],
)
def test_what_is_not_a_distribution_is_refused(call, message):
    with pytest.raises(BrmslikeError, match=message):
        call()
