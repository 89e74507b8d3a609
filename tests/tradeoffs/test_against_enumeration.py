"""Weights and verdicts equal those that come from listing every policy."""

import numpy as np
import pytest

from morl_norms.tradeoffs.criteria.strict import Strict
from morl_norms.tradeoffs.penalties.cutting_planes import minimal_weights
from morl_norms.tradeoffs.penalties.safety import check
from tests.enumeration import Enumeration
from tests.models import random_model


def compare(seed, guarantee, stochastic, cyclic):
    """Check one random model, and say whether it has weights."""
    rng = np.random.default_rng([seed, stochastic, cyclic])
    model = random_model(rng, stochastic=stochastic, cyclic=cyclic, n_norms=rng.integers(1, 4))
    discount = rng.choice([0.5, 0.9, 0.99, 1.0] if model.always_ends else [0.5, 0.9, 0.99])
    margin = rng.choice([0.01, 0.3, 2.0])
    strict, truth = Strict(model, discount, guarantee), Enumeration(model, discount, guarantee)

    found = minimal_weights(strict, margin)
    np.testing.assert_allclose(strict.fewest, truth.fewest, atol=1e-9)
    least, threshold = truth.least_sum(margin), truth.least_sum(0.0)
    assert (found.minimal is None, found.threshold is None) == (least is None, threshold is None)
    trials = [*rng.integers(0, 5, (4, model.n_norms)), *rng.exponential(20, (3, model.n_norms))]
    if threshold is not None:
        assert found.threshold.sum() == pytest.approx(threshold, rel=1e-6, abs=1e-7)
        trials.append(found.threshold)
    if least is not None:
        assert found.minimal.weights.sum() == pytest.approx(least, rel=1e-6)
        assert truth.safe(found.minimal.weights)
    elif threshold is not None:
        assert truth.least_sum(found.fitting_margin) is not None
        assert truth.least_sum(1.02 * found.fitting_margin) is None
    for weights in trials:
        verdict = check(strict, weights.astype(float))
        assert verdict.safe is truth.safe(weights)
        if verdict.breach is not None and not truth.endless:
            assert not truth.compliant[(truth.policies == verdict.breach.policy).all(axis=1)].any()
    return least is not None


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.parametrize("guarantee", ["fewest", "discounted", "everywhere"])
def test_random_models(guarantee, stochastic, cyclic):
    assert sum(compare(seed, guarantee, stochastic, cyclic) for seed in range(30)) >= 10
