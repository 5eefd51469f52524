"""Ridge regression with a kernel, or with explicit features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from rfnotes._support.checks import Array, as_array, as_choice, as_matrix, as_real
from rfnotes._support.memory import available_bytes, require_memory, row_blocks
from rfnotes._support.progress import progress
from rfnotes.models.features import TangentFeatures
from rfnotes.models.kernels import KernelLike, gram
from rfnotes.models.large import solve_large
from rfnotes.models.solvers import solve_features, solve_nested


class _Ridge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    def _training_set(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        # A copy, so that the fitted model does not change when the caller's array does.
        X, y = validate_data(self, X, y, dtype=np.float64, copy=True, multi_output=True)
        return np.asarray(X), as_array(y, "y")

    def _test_points(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)


class KernelRidge(_Ridge):
    """f̂(x) = Σ_i a_i K(x, x_i), with a = (K + λI)⁻¹y and λ = ``ridge``. There is no intercept.

    λ is never multiplied by n: it is scikit-learn's ``alpha``. Ridge 0 gives the interpolant of
    least norm or, where none exists, the least-squares fit of least norm. Eigenvalues of K below
    about 1e-14 of the largest count as zero. Studied in the chapter on the kernel staircase.

    Parameters
    ----------
    kernel
        A built-in kernel, or any function ``kernel(X, Y)`` that returns the Gram matrix.
    ridge
        λ, which is 0 or more.
    solver
        ``"dense"`` factors the whole Gram matrix, which takes 8n² bytes. ``"cg"`` stores half of
        it and reaches the same solution by conjugate gradients, to a residual of 1e-10; it needs
        a matrix that is not singular. ``"auto"`` is dense up to 25,000 samples, if they fit.

    Attributes
    ----------
    dual_coef_ : array of the shape of y
        The coefficients a.
    X_fit_ : array of shape (n, d)
        The training points.

    Examples
    --------
    >>> import rfnotes as rf
    >>> X = [[1, 0], [1, 0], [0, 1]]
    >>> rf.KernelRidge(rf.NTK()).fit(X, [1, 2, 3]).predict(X).round(6)
    array([1.5, 1.5, 3. ])
    """

    def __init__(self, kernel: KernelLike, *, ridge: float = 0.0, solver: str = "auto") -> None:
        self.kernel = kernel
        self.ridge = ridge
        self.solver = solver

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X, of shape (n, d), and y, of shape (n,) or (n, outputs)."""
        ridge = as_real(self.ridge, "ridge")
        X, y = self._training_set(X, y)
        if self.is_dense(len(X)):
            (self.dual_coef_,) = solve_nested(gram(self.kernel, X), y, [len(X)], ridge)
        else:
            self.dual_coef_ = solve_large(self.kernel, X, y, ridge)
        self.kernel_, self.X_fit_ = clone(self.kernel, safe=False), X
        return self

    def is_dense(self, n: int) -> bool:
        """Whether a fit to n samples would factor the whole Gram matrix."""
        if as_choice(self.solver, "solver", ("auto", "dense", "cg")) == "auto":
            return n <= 3000 or (n <= 25_000 and 10 * n * n < available_bytes())
        return self.solver == "dense"

    def predict(self, X: ArrayLike) -> Array:
        """f̂ at each row of X."""
        return kernel_expansion(self._test_points(X), self.kernel_, self.X_fit_, self.dual_coef_)


def kernel_expansion(X: Array, kernel: KernelLike, centres: Array, coefficients: Array) -> Array:
    """kernel(X, centres) @ coefficients, a block of rows at a time."""
    # At least a few hundred rows at once, or reading the centres would take most of the time.
    blocks = progress(row_blocks(len(X), min(len(centres), 2**12)), "Predicting")
    return np.concatenate([gram(kernel, X[rows], centres) @ coefficients for rows in blocks])


class FeatureRidge(_Ridge):
    """f̂(x) = ⟨a, φ(x)⟩, with a = (ZᵀZ + λI)⁻¹Zᵀy and λ = ``ridge``. There is no intercept.

    Row i of Z is φ(x_i). The built-in features carry a factor 1/√N, so a wide model is
    ``KernelRidge`` with the same λ. A paper that averages the loss and leaves its features
    unscaled has λ = n·λ_{paper}/N. Ridge 0 gives the least-squares fit of least norm. Studied in
    the chapter on random features.

    Parameters
    ----------
    features
        ``RandomFeatures``, ``TangentFeatures`` or any scikit-learn transformer.
    ridge
        λ, which is 0 or more.

    Attributes
    ----------
    coef_ : array of shape (features,) or (features, outputs)
        The coefficients a.
    features_
        The fitted copy of ``features``.

    Examples
    --------
    >>> import rfnotes as rf
    >>> X, y = rf.ChainTarget(rf.Sphere(5), {1: 1.0}).sample(20, random_state=0)
    >>> model = rf.FeatureRidge(rf.RandomFeatures(100, random_state=0)).fit(X, y)
    >>> round(model.score(X, y), 6)  # more features than samples: it interpolates
    1.0
    """

    def __init__(self, features: Any, *, ridge: float = 0.0) -> None:
        self.features = features
        self.ridge = ridge

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X, of shape (n, d), and y, of shape (n,) or (n, outputs)."""
        ridge = as_real(self.ridge, "ridge")
        features = new_transformer(self.features)
        X, y = self._training_set(X, y)
        if isinstance(features, TangentFeatures) and features.fit(X).weights_.size > len(X):
            self.coef_ = _fit_wide_tangent(features, X, y, ridge)
        else:
            self.coef_ = solve_features(as_features(features.fit_transform(X, y)), y, ridge)
        self.features_ = features
        return self

    def predict(self, X: ArrayLike) -> Array:
        """f̂ at each row of X."""
        X = self._test_points(X)
        tangent = isinstance(self.features_, TangentFeatures)
        columns = len(self.coef_) // (X.shape[1] if tangent else 1)
        blocks = row_blocks(len(X), max(columns, self.coef_.size // columns))
        return np.concatenate(
            [self._predict_block(X[rows], tangent) for rows in progress(blocks, "Predicting")]
        )

    def _predict_block(self, X: Array, tangent: bool) -> Array:
        if not tangent:
            return as_features(self.features_.transform(X)) @ self.coef_
        # Sum over the neurons first, and the n × Nd feature matrix is never formed.
        coefficients = self.coef_.reshape(-1, X.shape[1], *self.coef_.shape[1:])
        return np.einsum(
            "nd,nd...->n...", X, np.tensordot(self.features_.slopes(X), coefficients, 1)
        )


def new_transformer(features: Any) -> Any:
    """An unfitted copy of a transformer."""
    if isinstance(features, type) or not hasattr(features, "fit_transform"):
        raise ValueError(
            f"features is {features!r}; expected a transformer such as rf.RandomFeatures(100). "
            "For a kernel, use KernelRidge."
        )
    return clone(features)


def as_features(Z: Any) -> Array:
    """A transformer's output as a dense matrix."""
    if issparse(Z):
        require_memory(lambda n: n * Z.shape[1], Z.shape[0], "n", "The feature matrix")
        Z = Z.toarray()
    return as_matrix(Z, "The feature matrix")


def _fit_wide_tangent(features: TangentFeatures, X: Array, y: Array, ridge: float) -> Array:
    """Zᵀ(ZZᵀ + λI)⁻¹y without Z: each entry of ZZᵀ is ⟨slopes, slopes⟩·⟨x,y⟩."""
    width = len(features.weights_)
    require_memory(lambda n: 2 * n * n + 3 * n * width, len(X), "n", "Tangent features")
    slopes = features.slopes(X)
    matrix = slopes @ slopes.T
    matrix *= X @ X.T
    (dual,) = solve_nested(matrix, y, [len(X)], ridge)
    weighted = np.einsum("nd,n...->nd...", X, dual)
    return np.tensordot(slopes.T, weighted, 1).reshape(-1, *y.shape[1:])
