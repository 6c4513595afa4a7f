"""The shared smoothing and conditioning agree with the dense formulae."""

import numpy as np
from numpy.testing import assert_allclose

from auxo.shared.numerics.conditioning import Conditional, LeaveOneOut, posterior_covariance
from auxo.shared.numerics.smoothing import SmoothingPath, schall_update
from auxo.shared.numerics.splines import SplineBasis

GRID = np.geomspace(1e-2, 1e3, 200)


def noisy_sine():
    rng, basis = np.random.default_rng(0), SplineBasis(0, 1, 12)
    x = rng.random(200)
    return basis, basis.design(x), 3 * np.sin(6 * x) + rng.normal(size=200)


def test_the_path_gives_each_penalised_fit():
    basis, x, y = noisy_sine()
    path = SmoothingPath.of(x.T @ x, basis.penalty(), GRID, typical=10)
    for place in (0, 100, 199):
        inverse = np.linalg.inv(x.T @ x + GRID[place] * basis.penalty())
        fit, df = inverse @ x.T @ y, np.trace(inverse @ x.T @ x)
        assert_allclose(path.inverse(place), inverse, atol=1e-10)
        assert_allclose(path.coefficients(y @ x)[place], fit)
        aic = 200 * np.log(np.sum((y - x @ fit) ** 2)) + 2 * df
        assert_allclose(path.aic(y @ x, y @ y, 200)[place], aic)


def test_schalls_update_settles_where_reml_is_least():
    _, x, y = noisy_sine()
    smoothing = np.ones(1)
    for _ in range(30):
        covariance = np.linalg.inv(x.T @ x + smoothing * np.eye(12))
        fit = covariance @ x.T @ y
        smoothing = schall_update(smoothing, 12, np.trace(covariance), fit @ fit)
    least = GRID[SmoothingPath.ridge(x.T @ x, GRID).reml(y @ x).argmin()]
    assert_allclose(smoothing, least, rtol=0.04)


def test_leaving_one_out_and_the_posterior_equal_conditioning():
    rng = np.random.default_rng(1)
    factor, residual = rng.normal(size=(5, 3)), rng.normal(size=(1, 5))
    within = (factor @ factor.T)[None]
    rest = Conditional.of(within[:, 1:, 1:], 0.3, within[:, 1:, :1], residual[:, 1:])
    found = LeaveOneOut.of(within, 0.3, residual)
    assert_allclose(found.error[0, 0], residual[0, 0] - rest.mean[0, 0])
    left = within[0, 0, 0] + 0.3 - rest.explained(within[:, 1:, :1])[0, 0]
    assert_allclose(found.variance[0, 0], left)
    posterior = posterior_covariance((np.eye(3) + factor.T @ factor / 0.3)[None], factor)
    weights = Conditional.of(within, 0.3, within, residual).weights
    assert_allclose(posterior, within - within @ weights)
