"""The arithmetic of a model matrix whose factors stay as integer codes."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations
from operator import matmul
from typing import Any, cast

import numpy as np
import scipy.sparse
from attrs import evolve, frozen

from salsify.core.arrays import Array, Floats, Ints, gather, index_add, namespace, to_numpy, zeros
from salsify.data.sparse import Sparse
from salsify.optimization.bordered import Bordered

# Two factors' table is kept sparse where it has this many cells for each row, and so is mostly zeros.
SPARSE_TABLE = 8
# Among more columns than this, those in use are picked out for a product if they are below this share.
MANY_COLUMNS, FEW_USED = 1_000, 0.2
# Short columns are worked on together, as many as stay in the cache.
BAND_SIZE = 2**17
# From this many sets of weights on, and up to this many columns, the products of pairs of columns are worth making.
MANY_WEIGHTS, FEW_COLUMNS = 8, 64


@frozen(eq=False)
class FactorTerm:
    """`width` columns that depend on a row's code alone, each times an optional numeric multiplier.

    With a `contrast` matrix, a row of the term is the matrix's row for its code. With none the columns are indicators:
    code `j` puts a one in column `j - 1`, and code 0 in no column.
    """

    codes: Array
    width: int
    contrast: Array | None = None
    multiplier: Array | None = None

    @property
    def n_codes(self) -> int:
        return self.width + 1 if self.contrast is None else self.contrast.shape[0]

    def rows(self, index: Array) -> "FactorTerm":
        multiplier = None if self.multiplier is None else self.multiplier[index]
        return FactorTerm(self.codes[index], self.width, self.contrast, multiplier)

    def converted(self, convert: Callable[[Array], Array]) -> "FactorTerm":
        present = {name: getattr(self, name) for name in ("codes", "contrast", "multiplier")}
        return evolve(self, **{name: convert(array) for name, array in present.items() if array is not None})

    def entrywise(self, function: Callable[[Array], Array]) -> "FactorTerm":
        return evolve(self.converted(function), codes=self.codes)

    def multiplied(self, values: Array) -> Array:
        return values if self.multiplier is None else values * self.multiplier

    def by_column(self, by_code: Array) -> Array:
        """Turn sums by code, along the last axis, into sums by column."""
        return by_code[..., 1:] if self.contrast is None else by_code @ self.contrast

    def dot(self, coef: Array) -> Array:
        if self.contrast is None:
            by_code = namespace(coef).concat([zeros((len(coef), 1), coef), coef], axis=1)
        else:
            by_code = coef @ self.contrast.T
        return self.multiplied(gather(by_code, self.codes))

    def dense(self, like: Array) -> Array:
        if self.contrast is not None:
            return self.multiplied(gather(self.contrast.T, self.codes))
        columns = zeros((self.n_codes, len(self.codes)), like)
        rows = namespace(like).arange(len(self.codes), device=like.device)
        columns[self.codes, rows] = 1 if self.multiplier is None else self.multiplier
        return columns[1:]

    def t_dot(self, values: Array) -> Array:
        return self.by_column(index_add(self.multiplied(values), self.codes, self.n_codes))

    def cross(self, other: "FactorTerm", weights: Array) -> Array:
        """This term's columns against another's, weighted."""
        if isinstance(self, SparseTerm) or isinstance(other, SparseTerm):
            return (self.sparse().T @ (other.sparse() * weights[:, None])).toarray()
        products = other.multiplied(self.multiplied(weights))[None]
        if other is self:
            table = namespace(weights).diag(index_add(products, self.codes, self.n_codes)[0])
        else:
            cells = self.codes * other.n_codes + other.codes
            table = index_add(products, cells, self.n_codes * other.n_codes).reshape(self.n_codes, other.n_codes)
        return self.by_column(other.by_column(table).T).T

    def sparse(self) -> Sparse:
        """The term's columns, with a row for each row of the data."""
        n_rows, term = len(self.codes), self.converted(to_numpy)
        entries = (term.multiplied(np.ones(n_rows)), term.codes.astype(np.int32), np.arange(n_rows + 1, dtype=np.int32))
        return scipy.sparse.csr_array(term.by_column(scipy.sparse.csr_array(entries, shape=(n_rows, term.n_codes))))

    def sums_by(self, groups: Ints, n_groups: int, weights: Floats) -> Floats:
        cells = np.bincount(groups * self.n_codes + self.codes, self.multiplied(weights), n_groups * self.n_codes)
        return np.asarray(self.by_column(cells.reshape(n_groups, self.n_codes)).T)


@frozen(eq=False)
class SparseTerm(FactorTerm):
    """Sparse columns. Each row is its own code, and `contrast` is their SciPy matrix, which stays on the CPU."""

    @classmethod
    def of(cls, matrix: Any) -> "SparseTerm":
        return cls(np.arange(matrix.shape[0]), matrix.shape[1], matrix)

    def rows(self, index: Array) -> "SparseTerm":
        is_all = isinstance(index, slice) and range(self.n_codes)[index] == range(self.n_codes)
        return self if is_all else SparseTerm.of(self.sparse()[index])

    def converted(self, convert: Callable[[Array], Array]) -> "SparseTerm":
        return self

    def entrywise(self, function: Callable[[Array], Array]) -> "SparseTerm":
        return SparseTerm.of(function(self.contrast))

    def dot(self, coef: Array) -> Array:
        return (self.contrast @ coef.T).T

    def t_dot(self, values: Array) -> Array:
        return values @ self.contrast

    def dense(self, like: Array) -> Array:
        return self.sparse().T.toarray()

    def sparse(self) -> Sparse:
        return cast(Sparse, self.contrast)


@frozen(eq=False)
class Block:
    """Some rows of a model matrix X. Arrays hold rows along their last axis, so a column is contiguous.

    The stored columns are the numeric ones and then each factor term's. `layout` gives, for each column of X, its place
    among them, and is None where the two agree. `scale` multiplies each column of X.
    """

    numeric: Array
    factors: tuple[FactorTerm, ...] = ()
    layout: Array | None = None
    scale: Array | None = None

    @property
    def n_stored(self) -> int:
        return len(self.numeric) + sum(term.width for term in self.factors)

    def _spans(self) -> Iterator[tuple[FactorTerm, slice]]:
        start = len(self.numeric)
        for term in self.factors:
            yield term, slice(start, start + term.width)
            start += term.width

    def stored(self, coef: Array) -> Array:
        """Coefficients of X's columns, as those of the stored columns."""
        coef = coef if self.scale is None else coef * self.scale
        if self.layout is None:
            return coef
        stored = zeros((len(coef), self.n_stored), coef)
        stored[:, self.layout] = coef
        return stored

    def dot(self, coef: Array, product: Callable[[Array, Array], Array] = matmul) -> Array:
        """`X b` for each row `b` of `coef`."""
        coef = self.stored(coef)
        slopes, numeric = coef[:, : len(self.numeric)], self.numeric
        if len(numeric) > MANY_COLUMNS and isinstance(numeric, np.ndarray):
            # A lasso leaves most of a wide design unused.
            used = np.flatnonzero(slopes.any(axis=0))
            if len(used) < FEW_USED * len(numeric):
                slopes, numeric = slopes[:, used], numeric[used]
        total = product(slopes, numeric)
        for term, span in self._spans():
            total += term.dot(coef[:, span])
        return total

    def _entrywise(self, function: Callable[[Array], Array]) -> "Block":
        """X with a function, for which `f(ab) = f(a) f(b)`, applied to each entry."""
        factors = tuple(term.entrywise(function) for term in self.factors)
        return Block(function(self.numeric), factors, self.layout, None if self.scale is None else function(self.scale))

    def squared(self) -> "Block":
        return self._entrywise(lambda values: values * values)

    def column_squares(self, weights: Floats) -> Floats:
        """The diagonal of `X' W X`. Many columns are squared a band at a time, which stays in the cache."""
        bands = np.array_split(self.numeric, self.numeric.size // BAND_SIZE + 1)
        factors = (term.entrywise(lambda values: values * values).t_dot(weights[None])[0] for term in self.factors)
        stored = np.concatenate([*(np.square(band) @ weights for band in bands), *factors])
        squares: Floats = stored if self.layout is None else stored[self.layout]
        return squares if self.scale is None else squares * self.scale**2

    def magnitude(self, coef: Array) -> Array:
        """`|X| |b|`, the scale of the rounding error in `X b`."""
        return self._entrywise(abs).dot(abs(coef)[None])[0]

    def t_dot(self, values: Array) -> Array:
        """`X' v` for each row `v` of `values`."""
        stored = values @ self.numeric.T
        if self.factors:
            stored = namespace(stored).concat([stored, *(term.t_dot(values) for term in self.factors)], axis=1)
        sums = stored if self.layout is None else stored[:, self.layout]
        return sums if self.scale is None else sums * self.scale

    def gram(self, weights: Array | None = None) -> Array:
        """`X' W X`."""
        weighted = self.numeric if weights is None else self.numeric * weights
        stored = weighted @ self.numeric.T
        if self.factors:
            weights = zeros(self.numeric.shape[1], stored) + 1 if weights is None else weights
            numeric, among_numeric = slice(len(self.numeric)), stored
            stored = zeros((self.n_stored, self.n_stored), stored)
            stored[numeric, numeric] = among_numeric
            for term, span in self._spans():
                stored[span, span] = term.cross(term, weights)
                _set_both(stored, numeric, span, term.t_dot(weighted))
            for (first, rows), (second, columns) in combinations(self._spans(), 2):
                _set_both(stored, rows, columns, first.cross(second, weights))
        gram = stored if self.layout is None else stored[self.layout][:, self.layout]
        return gram if self.scale is None else gram * self.scale * self.scale[:, None]

    def grams(self, weights: Array) -> Array:
        """`X' W X` for each row of `weights`. For many, one product with the pairs of columns gives them all."""
        xp, size = namespace(weights), self.n_stored if self.layout is None else len(self.layout)
        if len(weights) < MANY_WEIGHTS or size > FEW_COLUMNS:
            return xp.stack([self.gram(row) for row in weights])
        grams, (first, second) = zeros((len(weights), size, size), weights), np.triu_indices(size)
        grams[:, first, second] = grams[:, second, first] = weights @ self._pair_products.T
        return grams

    @cached_property
    def _pair_products(self) -> Array:
        columns = self.dense()
        return namespace(columns).concat([column * columns[place:] for place, column in enumerate(columns)])

    def bordered_gram(self, weights: Array | None, eliminated: int) -> Bordered:
        """`X' W X` in NumPy, where the factor term numbered `eliminated` is indicators, whose block is diagonal."""
        term, span = list(self._spans())[eliminated]
        rest = Block(self.numeric, self.factors[:eliminated] + self.factors[eliminated + 1 :])
        corner = to_numpy(rest.gram(weights))
        weights = zeros(len(term.codes), self.numeric) + 1 if weights is None else weights
        levels = to_numpy(term.t_dot(term.multiplied(weights)[None])[0])
        border: Array = [to_numpy(term.t_dot(self.numeric * weights))]
        if (rest.n_stored - len(self.numeric)) * term.width < SPARSE_TABLE * len(term.codes):
            border = np.concatenate([*border, *(to_numpy(other.cross(term, weights)) for other in rest.factors)])
        else:
            weighted = evolve(term, multiplier=term.multiplied(weights)).sparse()
            border += [other.sparse().T @ weighted for other in rest.factors]
            border = scipy.sparse.vstack([*map(scipy.sparse.csr_array, border)], format="csr")
        stored = Bordered(corner, border, levels, np.arange(span.start, span.stop))
        return stored if self.layout is None else stored.take(np.asarray(to_numpy(self.layout), dtype=np.intp))

    def dense(self) -> Array:
        """`X'`, with every column spelt out."""
        stored = self.numeric
        if self.factors:
            stored = namespace(stored).concat([stored, *(term.dense(stored) for term in self.factors)])
        columns = stored if self.layout is None else stored[self.layout]
        return columns if self.scale is None else columns * self.scale[:, None]


def _set_both(symmetric: Array, rows: slice, columns: slice, values: Array) -> None:
    symmetric[rows, columns] = values
    symmetric[columns, rows] = values.T
