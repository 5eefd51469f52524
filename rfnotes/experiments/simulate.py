"""Measure the risk by fitting models to seeded samples."""

import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone

from rfnotes._support.checks import (
    Array,
    NotCoveredError,
    Seed,
    as_estimator,
    as_generator,
    as_int,
    as_list,
    as_real,
)
from rfnotes._support.memory import require_memory, row_blocks
from rfnotes._support.progress import progress
from rfnotes.data.targets import Target, as_target
from rfnotes.models.features import RandomFeatures
from rfnotes.models.kernels import gram
from rfnotes.models.ridge import FeatureRidge, KernelRidge, kernel_expansion
from rfnotes.models.solvers import solve_features, solve_nested
from rfnotes.theory.exact import exact_risk, feature_risks, kernel_risks

Setting = tuple[int, float, float]  # n, width and ridge
Errors = dict[Setting, tuple[float, float]]  # the risk and the training error of each


def simulate_risk(
    model: Any,
    target: Target,
    *,
    n: ArrayLike,
    width: ArrayLike | None = None,
    ridge: ArrayLike | None = None,
    noise_var: float = 0.0,
    trials: int = 1,
    test_size: int = 10_000,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """E(f − f̂)² of real fits: by ``exact_risk`` where that applies, else on a test set.

    Each trial has its own seed, for the data and for the model, whose ``random_state`` it
    replaces. Within a trial a smaller n or width is a prefix of a larger, so a row does not
    depend on which other sizes were asked for. Two models given the same ``random_state`` see
    the same data.

    Parameters
    ----------
    model
        Any scikit-learn regressor. It is cloned, not changed.
    target
        The function to learn, which brings its covariates.
    n, width, ridge
        Each a number or a sequence; ``None`` is the model's own.
    noise_var
        s², the variance of the noise on the training labels. The risk does not include it.
    trials
        The number of independent repetitions.
    test_size
        The number of fresh points that measure the risk where it has no closed form.
    n_jobs
        Trials to run at once, through joblib. The numbers do not depend on it.

    Returns
    -------
    DataFrame
        A row for each combination and trial, with columns ``n``, ``width`` (infinite for a
        kernel), ``ridge``, ``trial``, ``risk`` and ``train_error``. ``width`` and ``ridge`` are
        NaN for a model that has no such parameter.

    Examples
    --------
    >>> import rfnotes as rf
    >>> target = rf.ChainTarget(rf.Sphere(10), energies={1: 1.0})
    >>> runs = rf.simulate_risk(rf.KernelRidge(rf.NTK()), target, n=[5, 200], trials=3,
    ...                         random_state=0)
    >>> (runs.groupby("n").risk.mean() < 0.05).tolist()
    [False, True]
    """
    as_estimator(model)
    sizes = [as_int(size, "n") for size in as_list(n, "n")]
    widths, ridges = _values(model, "width", width, as_int), _values(model, "ridge", ridge, as_real)
    noise_var, test_size = as_real(noise_var, "noise_var"), as_int(test_size, "test_size")
    seeds = as_generator(random_state, "trials").integers(2**32, size=as_int(trials, "trials"))
    shared = (model, as_target(target), sizes, widths, ridges, noise_var, test_size)
    parallel = Parallel(n_jobs=n_jobs, return_as="generator")
    if len(seeds) == 1:
        results = [_Trial(*shared, int(seeds[0])).run()]  # leaves the bar to the work inside
    else:
        jobs = parallel(delayed(_Trial(*shared, int(seed)).run)() for seed in seeds)
        results = list(progress(jobs, "Trials", total=len(seeds)))
    rows = [
        (*setting, trial, *errors[index])
        for index, setting in enumerate(itertools.product(sizes, widths, ridges))
        for trial, errors in enumerate(results)
    ]
    return pd.DataFrame(rows, columns=["n", "width", "ridge", "trial", "risk", "train_error"])


def _parameters(model: Any, name: str) -> list[str]:
    """The model's parameters of this name, at any depth. A pipeline's step "ridge" is not one."""
    settings = (key for key, value in model.get_params().items() if not hasattr(value, "fit"))
    return [key for key in settings if key.rpartition("__")[2] == name]


def _values(model: Any, name: str, given: Any, check: Callable[[Any, str], float]) -> list[float]:
    """The widths or the ridges to run: those given, or else the model's own."""
    keys = _parameters(model, name)
    if len(keys) == 1:
        values = model.get_params()[keys[0]] if given is None else given
        return [check(value, name) for value in as_list(values, name)]
    is_kernel = name == "width" and isinstance(model, KernelRidge)
    if given is None or (is_kernel and as_list(given, name) == [math.inf]):
        return [math.inf if is_kernel else math.nan]
    raise ValueError(
        f"{name} is {given!r}, but {model!r} has {len(keys) or 'no'} parameters of that name. "
        "Leave it out."
    )


@dataclass
class _Trial:
    """One sample, one draw of the model, and a fit for every setting."""

    model: Any
    target: Target
    sizes: list[int]
    widths: list[float]
    ridges: list[float]
    noise_var: float
    test_size: int
    seed: int

    def run(self) -> list[tuple[float, float]]:
        X, y = self.target.sample(max(self.sizes), noise_var=self.noise_var, random_state=self.seed)
        # Exact types: a subclass may fit in a way of its own.
        if type(self.model) is KernelRidge and self.model.is_dense(len(X)):
            errors = self._kernel(X, y)
        elif type(self.model) is FeatureRidge and type(self.model.features) is RandomFeatures:
            errors = self._random_features(X, y)
        else:
            return [self._refit(X, y, setting) for setting in progress(self._settings, "Fitting")]
        return [errors[setting] for setting in self._settings]

    @property
    def _settings(self) -> list[Setting]:
        return list(itertools.product(self.sizes, self.widths, self.ridges))

    @cached_property
    def _test_set(self) -> tuple[Array, Array]:
        return self.target.sample(self.test_size, random_state=as_generator(self.seed, "test"))

    def _risks(
        self, exact: Callable[[Array], Array], predict: Callable[[Array, Array], Array], A: Array
    ) -> Array:
        """The risk for each column of coefficients: exact if it can be, else on the test set."""
        try:
            risks = exact(A)
        except NotCoveredError:
            risks = np.full(A.shape[1], np.nan)
        if (missing := np.isnan(risks)).any():
            X, f = self._test_set
            risks[missing] = np.mean((predict(X, A[:, missing]) - f[:, None]) ** 2, axis=0)
        return risks

    def _refit(self, X: Array, y: Array, setting: Setting) -> tuple[float, float]:
        model, (n, width, ridge) = clone(self.model), setting
        for name, value in [("width", width), ("ridge", ridge), ("random_state", self.seed)]:
            if math.isfinite(value):
                model.set_params(**dict.fromkeys(_parameters(model, name), value))
        model.fit(X[:n], y[:n])

        def error(points: Array, values: Array) -> float:
            return float(np.mean((np.reshape(model.predict(points), values.shape) - values) ** 2))

        train_error = error(X[:n], y[:n])
        if type(model) is KernelRidge:  # solved by conjugate gradients, which share nothing
            with suppress(NotCoveredError):
                return exact_risk(model, self.target), train_error
        return error(*self._test_set), train_error

    def _kernel(self, X: Array, y: Array) -> Errors:
        """One Gram matrix serves every setting, and one factorisation every size."""
        kernel = self.model.kernel
        settings = [(n, math.inf, ridge) for ridge in self.ridges for n in self.sizes]
        K, columns = gram(kernel, X), []
        for ridge in progress(self.ridges, "Fitting"):
            columns += solve_nested(K, y, self.sizes, ridge)
        A = np.column_stack([np.pad(a, (0, len(X) - len(a))) for a in columns])
        residuals = zip(settings, (K @ A).T - y, strict=True)
        train_errors = [np.mean(residual[:n] ** 2) for (n, _, _), residual in residuals]
        del K
        risks = self._risks(
            lambda A: kernel_risks(kernel, X, A, self.target),
            lambda points, A: kernel_expansion(points, kernel, X, A),
            A,
        )
        return dict(zip(settings, zip(risks, train_errors, strict=True), strict=True))

    def _random_features(self, X: Array, y: Array) -> Errors:
        """One feature matrix serves every setting, and its Gram matrices grow with the width."""
        widths = sorted({int(width) for width in self.widths})
        features = clone(self.model.features).set_params(width=widths[-1], random_state=self.seed)
        Z, fits = features.fit_transform(X), {}
        require_memory(lambda n: 3 * min(n, widths[-1]) ** 2, len(X), "n", "Ridge regression")
        for n in progress(sorted(set(self.sizes)), "Sizes"):
            narrow = Z[:n, : max((N for N in widths if n >= N), default=0)]
            by_feature = narrow.T @ narrow
            by_sample, summed = np.zeros((n, n) if n < widths[-1] else 0), 0
            for N in progress(widths, "Widths"):
                if n < N:
                    by_sample += Z[:n, summed:N] @ Z[:n, summed:N].T
                    summed = N
                matrix = by_sample if n < N else by_feature[:N, :N].copy()
                for ridge in self.ridges:
                    # Z is scaled for the largest width, which is the same as a smaller ridge.
                    a = solve_features(Z[:n, :N], y[:n], ridge * N / widths[-1], gram=matrix)
                    train_error = np.mean((Z[:n, :N] @ a - y[:n]) ** 2)
                    fits[n, N, ridge] = np.pad(a, (0, widths[-1] - N)), train_error

        def predict(points: Array, A: Array) -> Array:
            blocks = row_blocks(len(points), len(A))
            return np.concatenate([features.transform(points[rows]) @ A for rows in blocks])

        columns, train_errors = zip(*fits.values(), strict=True)
        risks = self._risks(
            lambda A: feature_risks(features, A, self.target), predict, np.column_stack(columns)
        )
        return dict(zip(fits, zip(risks, train_errors, strict=True), strict=True))
