import numpy as np
import pytest

from bayescourse.integrate.density import Density
from bayescourse.samplers import independence
from bayescourse.samplers.t_proposal import TProposal
from tests.agreement import assert_agrees

GAMMA_3 = Density(lambda x: (2 * np.log(x) - x).sum(axis=1), batch=True)


@pytest.mark.parametrize(("refits", "width"), [(5, 1.4), (5, 30.0), (0, 30.0)], ids=["near", "refitted", "fallback"])
def test_a_skewed_bounded_density_whatever_the_first_proposal(monkeypatch, refits, width):
    monkeypatch.setattr(independence, "REFITS", refits)
    proposal = TProposal(np.full(2, 2.0), width * np.eye(2), df=30)
    draws = independence.sample_independently(GAMMA_3, proposal, 10_000, np.random.default_rng(1), is_small=False)
    assert draws.shape == (4, 2500, 2)
    assert_agrees(draws[..., 0], 3, 3**0.5)
