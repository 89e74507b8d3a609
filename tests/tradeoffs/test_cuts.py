import numpy as np
import pytest

from morl_norms.tradeoffs.penalties.cuts import Cuts, nearest


@pytest.mark.parametrize("seed", range(10))
def test_negligible_coefficients_do_not_derail_the_program(seed):
    # A rival far from most norms' states differs in their counts by next to nothing.
    rng = np.random.default_rng(seed)
    extra = np.tile(np.eye(50), (2, 1)) + 10.0 ** rng.uniform(-30, -10, (100, 50)) * (
        rng.random((100, 50)) < 0.7
    )
    gain = rng.uniform(1, 5, 100)
    found = nearest(Cuts(np.zeros(100, np.int32), gain, extra), 0.1, np.zeros(50))
    np.testing.assert_allclose(found.weights, gain.reshape(2, 50).max(axis=0) + 0.1, rtol=1e-7)
