import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import rfnotes as rf
from rfnotes.experiments.subsamples import (
    FRACTIONS,
    _held_out,
    held_out_curves,
    overfitting_factors,
)


def test_each_sample_gets_what_a_gaussian_process_without_it_gives():
    rng = np.random.default_rng(0)
    X, y, block = rng.standard_normal((20, 3)), rng.standard_normal(20), np.array([7, 2, 11, 5, 16])
    losses, variances = _held_out(RBF()(X), y[:, None], 0.1, block)
    for i in range(20):
        train = block[block != i]
        process = GaussianProcessRegressor(RBF(), alpha=0.1, optimizer=None).fit(X[train], y[train])
        (mean,), (deviation,) = process.predict(X[[i]], return_std=True)
        assert (losses[i], variances[i]) == pytest.approx(((mean - y[i]) ** 2, deviation**2 + 0.1))


def test_no_fit_is_tested_on_a_training_point():
    # With K = I a fit is exact at its training points and 0 at all others.
    curves = held_out_curves(np.eye(101), np.ones((101, 1)), 1e-12, np.random.default_rng(0))
    np.testing.assert_array_equal(curves[0], np.ones((5, 101)))
    np.testing.assert_allclose(curves, np.ones((2, 5, 101)), rtol=1e-3)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(rank=st.integers(1, 60), ridge=st.floats(1e-6, 10), seed=st.integers(0, 99))
def test_a_variance_lies_between_the_ridge_and_the_prior(rank, ridge, seed):
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((40, rank))
    variances = held_out_curves(Z @ Z.T, Z[:, :1], ridge, rng)[1]
    assert (variances > 0.999 * ridge).all()
    assert (variances < 1.001 * (ridge + np.sum(Z**2, axis=1))).all()


@pytest.mark.parametrize("ridge", [1e-9, 0.3])
def test_the_overfitting_factor_is_that_of_the_theory(ridge):
    sphere, kernel, rng = rf.Sphere(12), rf.NTK(), np.random.default_rng(0)
    X, y = rf.ChainTarget(sphere, {1: 1.0}).sample(480, random_state=0)
    variances = held_out_curves(kernel(X), y[:, None], ridge, rng)[1].mean(axis=1)
    noise = rf.kernel_spectrum(kernel, sphere).risk({}, n=480 * FRACTIONS, ridge=ridge, noise_var=1)
    np.testing.assert_allclose(overfitting_factors(variances) - 1, noise.variance, rtol=0.2)
