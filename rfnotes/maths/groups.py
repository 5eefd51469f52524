"""Finite groups that permute coordinates: orbits, invariant harmonics and group averages."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike, NDArray

from rfnotes._support.checks import Array, as_int, as_list, as_matrix
from rfnotes._support.memory import BLOCK_ENTRIES, CACHE_ENTRIES, require_memory, row_blocks
from rfnotes._support.progress import progress

Indices: TypeAlias = NDArray[np.intp]
CycleType: TypeAlias = tuple[tuple[int, int], ...]  # pairs (length, how many cycles of it)
Tile: TypeAlias = tuple[slice, slice, Array]  # rows, columns, products (rows, columns, elements)

_MAX_ORDER = 50_000  # of a listed group; every kernel entry costs this many evaluations


class Group:
    """A finite group G of permutations of d coordinates. Immutable.

    Build one with :class:`Cyclic` or :class:`PermutationGroup`. See the chapter
    *Invariant kernels*.

    Attributes
    ----------
    d : int
        The number of coordinates.
    order : int
        The number of elements.
    permutations : int array of shape (order, d)
        The elements, identity first. ``X[:, p]`` applies the element ``p`` to each row of X.
    generators : int array of shape (count, d)
        A few elements whose products give all the others.
    """

    d: int
    order: int
    _arguments: tuple[Any, ...]  # what defines the group, for equality and hashing

    @property
    def permutations(self) -> Indices:
        raise NotImplementedError

    @property
    def generators(self) -> Indices:
        raise NotImplementedError

    @functools.cached_property
    def _cycle_types(self) -> tuple[tuple[CycleType, int], ...]:
        """Each cycle type that occurs, with the number of elements that have it."""
        types: Counter[CycleType] = Counter()
        for block in row_blocks(self.order, self.d):
            # Label each coordinate by the least index on its cycle, doubling the stretch seen.
            power = self.permutations[block]
            label = np.broadcast_to(np.arange(self.d), power.shape)
            for _ in range(self.d.bit_length()):
                label = np.minimum(label, np.take_along_axis(label, power, axis=1))
                power = np.take_along_axis(power, power, axis=1)
            for row in label:
                lengths = Counter(filter(None, np.bincount(row).tolist()))
                types[tuple(sorted(lengths.items()))] += 1
        return tuple(types.items())

    @property
    def most_fixed(self) -> int:
        """The most coordinates that an element other than the identity leaves in place."""
        fixed = (dict(cycles).get(1, 0) for cycles, _ in self._cycle_types)
        return max((count for count in fixed if count < self.d), default=0)

    def invariant_dimension(self, k: int) -> int:
        """D_k, the number of independent spherical harmonics of degree k that G leaves invariant.

        It is exact, by Molien's formula: Σ D_k zᵏ = (1 − z²) mean_g Π_c 1/(1 − z^(length(c))),
        where c runs over the cycles of g.
        """
        k = as_int(k, "k", minimum=0)
        # Series come in doubling lengths, so that asking for every k in turn costs little.
        counts = _invariant_polynomials(self._cycle_types, 2 ** max(3, k.bit_length()))
        return counts[k] - (counts[k - 2] if k >= 2 else 0)

    def orbit(self, X: ArrayLike) -> Array:
        """Every g·x: an array of shape (order, n, d) from X of shape (n, d), with X first."""
        X = self.check_points(X)
        require_memory(lambda n: self.order * n * self.d, len(X), "n", "The orbit")
        orbit = np.empty((self.order, *X.shape))
        for moved, permutation in zip(orbit, self.permutations, strict=True):
            moved[:] = X[:, permutation]
        return orbit

    def check_points(self, X: ArrayLike, name: str = "X") -> Array:
        """X as a float matrix, or a ``ValueError`` if the group does not fit its dimension."""
        X = as_matrix(X, name)
        if X.shape[1] != self.d:
            raise ValueError(
                f"{name} has {X.shape[1]} columns, but {self!r} permutes {self.d} coordinates. "
                "Build the group for the dimension of the data."
            )
        return X

    def average(
        self,
        function: Callable[..., Array],
        X: ArrayLike,
        Y: ArrayLike | None = None,
        *,
        with_norms: bool = False,
    ) -> Array:
        """The (n, m) matrix of mean_g function(⟨x_i, g·y_j⟩), computed in small tiles.

        ``function`` acts elementwise on an array of inner products. If ``with_norms``, it also
        gets ‖x‖² and ‖y‖², in shapes that broadcast. ``Y=None`` means X, at half the cost.
        """
        symmetric = Y is None
        X = self.check_points(X)
        Y = X if Y is None else self.check_points(Y, "Y")
        require_memory(lambda n: n * (n if symmetric else len(Y)), len(X), "n", "The group average")
        xx, yy = np.vecdot(X, X), np.vecdot(Y, Y)
        mean = np.zeros((len(X), len(Y)))
        weights = np.full(self.order, 1 / self.order)
        for rows, columns, products in self._tiles(X, Y, symmetric):
            norms = (xx[rows, None, None], yy[None, columns, None]) if with_norms else ()
            values = function(products, *norms)
            if np.shape(values) != products.shape:  # a constant function
                values = np.broadcast_to(values, products.shape)
            sums = values.reshape(-1, values.shape[2]) @ weights[: values.shape[2]]
            mean[rows, columns] += sums.reshape(values.shape[:2])
        if symmetric:
            for i in range(len(X)):
                mean[i, i + 1 :] = mean[i + 1 :, i]
        return mean

    def _tiles(self, X: Array, Y: Array, lower: bool) -> Iterator[Tile]:
        """Every ⟨x_i, g·y_j⟩ by matrix products; if ``lower``, those with i < j may be left out."""
        points = max(1, min(256, BLOCK_ENTRIES // self.d))  # moved points held at one time
        for columns in progress(row_blocks(len(Y), self.order, points), "Group average"):
            first = columns.start if lower else 0
            for elements in row_blocks(self.order, 1, points):
                moved = np.take(Y[columns], self.permutations[elements], axis=1)
                flat = moved.reshape(-1, self.d)
                for rows in row_blocks(len(X), points, CACHE_ENTRIES, first=first):
                    yield rows, columns, (X[rows] @ flat.T).reshape(-1, *moved.shape[:2])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._arguments == other._arguments

    def __hash__(self) -> int:
        return hash(self._arguments)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Group":
        return self  # scikit-learn's clone copies every parameter, on every fit

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("d", "order", "_arguments")}


class Cyclic(Group):
    """Cyclic shifts of a signal or an image: (g·x)_i = x_{i+g}, with indices that wrap round.

    Parameters
    ----------
    shape : int or tuple of int
        The length of a signal, or the sides of an image. Points are flattened row by row.
    stride : int
        Shifts are by multiples of this along each axis. It must divide each side.

    Examples
    --------
    >>> import rfnotes as rf
    >>> [rf.Cyclic(6).invariant_dimension(k) for k in range(5)]
    [1, 1, 3, 9, 18]
    >>> rf.Cyclic((28, 28), stride=4).order
    49
    """

    def __init__(self, shape: int | tuple[int, ...], *, stride: int = 1) -> None:
        sides = tuple(as_int(side, "a side of shape") for side in as_list(shape, "shape"))
        stride = as_int(stride, "stride")
        if any(side % stride for side in sides):
            raise ValueError(
                f"stride is {stride}, which does not divide each side of shape {sides}. "
                f"Choose a divisor of {math.gcd(*sides)}."
            )
        self._arguments = (sides, stride)
        self.d = math.prod(sides)
        self.order = self.d // stride ** len(sides)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._arguments[0]

    @property
    def stride(self) -> int:
        return self._arguments[1]

    def _shift(self, steps: ArrayLike) -> Indices:
        grid = np.arange(self.d).reshape(self.shape)
        return np.roll(grid, -self.stride * np.asarray(steps), tuple(range(grid.ndim))).ravel()

    @property
    def generators(self) -> Indices:
        return np.array([self._shift(steps) for steps in np.eye(len(self.shape), dtype=int)])

    @functools.cached_property
    def permutations(self) -> Indices:
        require_memory(lambda d: d * d * self.order / self.d, self.d, "d", "Listing the shifts")
        table = np.empty((self.order, self.d), dtype=np.intp)
        for row, steps in enumerate(np.ndindex(*(side // self.stride for side in self.shape))):
            table[row] = self._shift(steps)
        table.flags.writeable = False
        return table

    @functools.cached_property
    def _cycle_types(self) -> tuple[tuple[CycleType, int], ...]:
        # All the cycles of a shift have one length, its period: no need to list the elements.
        steps = [side // self.stride for side in self.shape]
        periods = functools.reduce(np.lcm.outer, [m // np.gcd(np.arange(m), m) for m in steps])
        lengths, counts = (values.tolist() for values in np.unique(periods, return_counts=True))
        return tuple((((c, self.d // c),), n) for c, n in zip(lengths, counts, strict=True))

    def _tiles(self, X: Array, Y: Array, lower: bool) -> Iterator[Tile]:
        """By the correlation theorem, one inverse FFT gives the products with every shift."""
        # Measured costs per pair and coordinate, in multiply-adds of a matrix product. The FFT
        # slows down when a side has a large prime factor.
        fft_cost = 70 + 4 * sum(min(_largest_prime_factor(side), 150) for side in self.shape)
        if self.order <= fft_cost and self.order * self.d <= BLOCK_ENTRIES:
            yield from super()._tiles(X, Y, lower)
            return
        axes = tuple(range(1, len(self.shape) + 1))
        kept = (slice(None), *(slice(None, None, self.stride) for _ in axes))
        for block in row_blocks(len(X), self.d, BLOCK_ENTRIES):
            # Dividing by d here spares every inverse transform a pass.
            spectra = scipy.fft.rfftn(X[block].reshape(-1, *self.shape), axes=axes, norm="forward")
            for j in progress(range(block.stop if lower else len(Y)), "Group average"):
                other = scipy.fft.rfftn(Y[j].reshape(self.shape)).conj()
                first = max(j, block.start) if lower else block.start
                # Twice the usual tile, since a call to the FFT has a large fixed cost.
                for rows in row_blocks(block.stop, self.d, 2 * CACHE_ENTRIES, first=first):
                    product = spectra[rows.start - block.start : rows.stop - block.start] * other
                    shifts = scipy.fft.irfftn(product, self.shape, axes=axes, norm="forward")
                    yield rows, slice(j, j + 1), shifts[kept].reshape(-1, 1, self.order)

    def __repr__(self) -> str:
        shape = self.shape if len(self.shape) > 1 else self.d
        return f"Cyclic({shape}{f', stride={self.stride}' if self.stride > 1 else ''})"


class PermutationGroup(Group):
    """The group of all products of some permutations, each acting as (p·x)_i = x_{p[i]}.

    Parameters
    ----------
    generators : array of shape (count, d)
        Each row holds 0, …, d − 1 in some order. The group is listed, so it may have at most
        50,000 elements (fewer if d is above 335).

    Examples
    --------
    The dihedral group of a hexagon, from a rotation and a reflection:

    >>> import rfnotes as rf
    >>> rf.PermutationGroup([[1, 2, 3, 4, 5, 0], [5, 4, 3, 2, 1, 0]]).order
    12
    """

    def __init__(self, generators: ArrayLike) -> None:
        if np.ndim(np.asarray(generators, dtype=object)) != 2 or not np.size(generators):
            raise ValueError(
                "generators must be a list of one or more permutations of equal length, "
                "such as [[1, 2, 0]]. Put a single permutation in a list."
            )
        rows = as_matrix(generators, "generators")
        self.d = rows.shape[1]
        for number, row in enumerate(rows):
            if (missing := np.setdiff1d(np.arange(self.d), row)).size:
                raise ValueError(
                    f"Generator {number} is not a permutation: it lacks {missing[0]}. "
                    f"Expected each index from 0 to {self.d - 1} exactly once."
                )
        self._arguments = tuple(map(tuple, rows.astype(int).tolist()))
        self.order = len(self.permutations)

    @property
    def generators(self) -> Indices:
        return np.array(self._arguments, dtype=np.intp)

    @functools.cached_property
    def permutations(self) -> Indices:
        limit = min(_MAX_ORDER, 8 * BLOCK_ENTRIES // self.d)
        generators = self.generators.astype(np.int32)
        elements = [np.arange(self.d, dtype=np.int32).tobytes()]
        seen = set(elements)
        for element in elements:  # a breadth-first search: the list grows as it is read
            for product in np.frombuffer(element, dtype=np.int32)[generators]:
                if (key := product.tobytes()) not in seen:
                    seen.add(key)
                    elements.append(key)
            if len(elements) > limit:
                raise ValueError(
                    f"These generators give more than {limit:,} permutations, too many to list "
                    "or to average over. Use a subgroup, or Cyclic for shifts."
                )
        table = np.array([np.frombuffer(key, dtype=np.int32) for key in elements], dtype=np.intp)
        table.flags.writeable = False
        return table

    def __repr__(self) -> str:
        return f"PermutationGroup(<order {self.order} on {self.d} coordinates>)"


def as_group(group: Any) -> Group:
    """The group itself, or a ``ValueError`` that says how to build one."""
    if not isinstance(group, Group):
        raise ValueError(
            f"group is {group!r}; expected a group, such as Cyclic(30), Cyclic((28, 28)) or "
            "PermutationGroup(generators)."
        )
    return group


def _largest_prime_factor(n: int) -> int:
    factor = next((p for p in range(2, math.isqrt(n) + 1) if n % p == 0), None)
    return n if factor is None else _largest_prime_factor(n // factor)


@functools.lru_cache(maxsize=64)
def _invariant_polynomials(types: tuple[tuple[CycleType, int], ...], terms: int) -> list[int]:
    """The number of orbits of monomials of each degree below ``terms``, by Burnside's lemma."""
    total = np.zeros(terms, dtype=object)  # Python integers, which never overflow
    for cycles, elements in types:
        # A monomial is fixed if its exponents are constant on each cycle.
        fixed = np.array([elements], dtype=object)
        for length, count in cycles:
            factor = np.zeros(terms, dtype=object)  # the series of 1/(1 − z^length)^count
            factor[::length] = [math.comb(count + i - 1, i) for i in range(len(factor[::length]))]
            fixed = np.convolve(fixed, factor)[:terms]
        total += fixed
    return list(total // sum(elements for _, elements in types))
