"""`Design`: the data that an engine receives."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from operator import add, matmul
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from attrs import evolve, frozen

from salsify.core.arrays import Array, Floats, Ints, gather, namespace, to_numpy, zeros
from salsify.core.memory import require_memory
from salsify.core.threads import MOST_THREADS, SMALL_MATRIX, in_threads
from salsify.design.block import Block, FactorTerm
from salsify.optimization.bordered import Bordered

T = TypeVar("T")

# Numbers in one block of rows: few enough to stay in the cache between the operations of one sweep.
BLOCK_SIZE = 2**19
LARGEST_BLOCK, FEWEST_ROWS = 2**24, 1024
LONG_COLUMN = 2**13
# With fewer levels than this, a dense Cholesky factor costs less than the bookkeeping of an elimination.
MANY_LEVELS = 200


@frozen(eq=False)
class Design:
    """A model matrix X with its outcome, weights and offset. Factors are never spelt out unless `dense` is called.

    Nothing writes to a design's arrays, so they may be shared with other designs and with the user's frame.

    Attributes:
        n_rows: The number of rows.
        names: The name of each column of X.
        numeric: The numeric columns: one array with a row for each, or separate arrays borrowed from a frame.
        factors: The factor terms.
        layout: For each column of X, its place among the numeric columns followed by the factors' columns.
            None where they are in that order already.
        scale: What each column is multiplied by, or None. It lets indicators be standardised and stay as codes.
        rotation: A matrix that multiplies the columns, block by block, where they are too collinear to use as they are.
        intercept: Whether the first column is the intercept.
        outcome: Numbers, the share of the second level for two classes, or codes from 0 for more.
        weights: Positive case weights, or None.
        offset: What is added to the linear predictor, or None.
    """

    n_rows: int
    names: tuple[str, ...]
    numeric: Array | Sequence[Array]
    factors: tuple[FactorTerm, ...] = ()
    layout: Array | None = None
    scale: Array | None = None
    rotation: Array | None = None
    intercept: bool = False
    outcome: Array | None = None
    weights: Array | None = None
    offset: Array | None = None

    @property
    def n_columns(self) -> int:
        return len(self.names)

    @cached_property
    def total_weight(self) -> float:
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @property
    def places(self) -> Array:
        """`layout`, spelt out."""
        return np.arange(self.n_columns) if self.layout is None else self.layout

    @cached_property
    def largest_factor(self) -> int | None:
        """The number of the term of indicators with most columns, if it has enough to be worth eliminating."""
        if self.rotation is not None or self.scale is not None or self.n_columns < MANY_LEVELS or not self.factors:
            return None
        ends = np.cumsum([len(self.numeric), *(term.width for term in self.factors)])
        in_use = np.diff(np.searchsorted(np.sort(to_numpy(self.places)), ends))
        widths = np.where([term.contrast is None for term in self.factors], in_use, 0)
        return int(widths.argmax()) if widths.max() >= MANY_LEVELS else None

    def rows(self, index: Array) -> "Design":
        """The rows that a slice or an array of row numbers picks."""
        n_rows = len(range(self.n_rows)[index]) if isinstance(index, slice) else len(index)
        numeric: Array = self.numeric
        if isinstance(numeric, tuple) and len(numeric) > self.n_rows:
            # Many short columns cost less in one call than in one each.
            numeric = np.ascontiguousarray(np.array(numeric)[:, index])
        elif isinstance(numeric, tuple):
            numeric = np.empty((len(self.numeric), n_rows))
            for place, column in enumerate(self.numeric):
                numeric[place] = column[index]
        elif isinstance(index, slice):
            numeric = numeric[:, index]
        else:
            numeric = gather(numeric, namespace(numeric).asarray(index, device=numeric.device))
        factors = tuple(term.rows(index) for term in self.factors)
        vectors = self._each(("outcome", "weights", "offset"), lambda vector: vector[index])
        return evolve(self, n_rows=n_rows, numeric=numeric, factors=factors, **vectors)

    def packed(self) -> "Design":
        """The design with its numeric columns in one array, as another library needs them."""
        return self.rows(slice(None)) if isinstance(self.numeric, tuple) else self

    def columns(self, index: Array) -> "Design":
        """The columns that an array of column numbers picks."""
        names = tuple(self.names[column] for column in index)
        intercept = self.intercept and len(index) > 0 and index[0] == 0
        scale = None if self.scale is None else self.scale[index]
        return evolve(self, names=names, layout=self.places[index], scale=scale, intercept=bool(intercept))

    def converted(self, convert: Callable[[Array], Array]) -> "Design":
        """The same design in another array library, or on another device."""
        numeric = tuple(map(convert, self.numeric)) if isinstance(self.numeric, tuple) else convert(self.numeric)
        factors = tuple(term.converted(convert) for term in self.factors)
        others = self._each(("layout", "scale", "rotation", "outcome", "weights", "offset"), convert)
        return evolve(self, numeric=numeric, factors=factors, **others)

    def _each(self, fields: Sequence[str], change: Callable[[Array], Array]) -> dict[str, Any]:
        return {name: change(array) for name in fields if (array := getattr(self, name)) is not None}

    def _block_rows(self, width: int) -> int:
        width = max(width, len(self.numeric), 4, 0 if self.rotation is None else self.n_columns)
        # Each block pays once for its columns' products with each other, so many columns want long blocks.
        tables = sum(term.n_codes for term in self.factors) ** 2
        size = min(max(BLOCK_SIZE, 2 * tables), LARGEST_BLOCK)
        return max(size // width, FEWEST_ROWS, 2 * len(self.numeric)) // 64 * 64

    def shared_out(self, function: "Callable[[Design], T]", width: int = 1) -> list[T]:
        """`function` of each of a few runs of rows, in threads. The runs do not depend on the number of cores."""
        n_runs = min(self.n_rows // min(self._block_rows(width), 8 * LONG_COLUMN), MOST_THREADS) // 2 * 2
        is_packed_here = not isinstance(self.numeric, tuple) and str(self.numeric.device) == "cpu"  # type: ignore[union-attr]
        if not n_runs or not is_packed_here or self.n_columns > SMALL_MATRIX:
            return [function(self)]
        length = math.ceil(self.n_rows / n_runs / 64) * 64
        runs = [self.rows(slice(start, start + length)) for start in range(0, self.n_rows, length)]
        return in_threads(function, runs, n_numbers=self.n_rows * max(width, self.n_columns))

    def blocks(self, width: int = 1) -> Iterator[tuple[slice, Block]]:
        """The rows, a block at a time, where the caller will make up to `width` numbers for each row."""
        step = self._block_rows(width)
        for start in range(0, max(self.n_rows, 1), step):
            rows = slice(start, min(start + step, self.n_rows))
            block = Block(self._packed(rows), tuple(term.rows(rows) for term in self.factors), self.layout, self.scale)
            yield rows, block if self.rotation is None else Block(block.dot(self.rotation.T))

    def _packed(self, rows: slice) -> Array:
        if not isinstance(self.numeric, tuple):
            return self.numeric[:, rows]  # type: ignore[call-overload]
        if not self.numeric:
            return np.empty((0, rows.stop - rows.start))
        return namespace(self.numeric[0]).stack([column[rows] for column in self.numeric])

    def dot(self, coef: Array, product: Callable[[Array, Array], Array] = matmul) -> Array:
        """`X b` for each row `b` of `coef`."""
        is_borrowed = isinstance(self.numeric, tuple) and isinstance(coef, np.ndarray) and self.rotation is None
        if is_borrowed and len(coef) == 1 and self.n_rows > LONG_COLUMN:
            return self._dot_by_column(coef)
        products = zeros((len(coef), self.n_rows), coef)
        for rows, block in self.blocks(len(coef)):
            products[:, rows] = block.dot(coef, product)
        return products

    def linear_predictor(self, coef: Floats) -> Floats:
        """`X b` plus any offset, for predictions. An aliased coefficient, which is NaN, counts as zero.

        Equal rows get equal values, so that an AUC or a concordance sees their tie. A BLAS product would round each row
        by its place in the matrix.
        """
        eta: Floats = self.dot(np.nan_to_num(coef), partial(np.einsum, "kj,jn->kn"))
        return eta if self.offset is None else eta + self.offset

    def _dot_by_column(self, coef: Floats) -> Floats:
        """Adds up a frame's columns where they lie, since packing them costs more than one product."""
        slopes = Block(self.numeric, self.factors, self.layout, self.scale).stored(coef)
        others = evolve(self, numeric=np.empty((0, self.n_rows)), layout=None, scale=None)
        products: Floats = others.dot(slopes[:, len(self.numeric) :])
        for start in range(0, self.n_rows, LONG_COLUMN * 8):
            total = products[0, (rows := slice(start, start + LONG_COLUMN * 8))]
            for column, slope in zip(self.numeric, slopes[0], strict=False):
                # Not BLAS's axpy, which in MKL rounds the last few rows unlike the others.
                total += column[rows] * slope
        return products

    def t_dot(self, values: Array) -> Array:
        """`X' v` for each row `v` of `values`."""
        return sum(block.t_dot(values[:, rows]) for rows, block in self.blocks(len(values)))

    def gram(self, weights: Array | None = None) -> Array:
        """`X' W X`."""
        return self._weighted_sum(Block.gram, weights)

    def bordered_gram(self, weights: Array | None = None) -> Array | Bordered:
        """`X' W X`, as a `Bordered` matrix if there is a `largest_factor`."""
        if (eliminated := self.largest_factor) is None:
            return self.gram(weights)
        return self._weighted_sum(partial(Block.bordered_gram, eliminated=eliminated), weights)

    def _weighted_sum(self, share: Callable[[Block, Array | None], Any], weights: Array | None) -> Any:
        def of_run(run: Design) -> Any:
            shares = (share(block, None if run.weights is None else run.weights[rows]) for rows, block in run.blocks())
            return reduce(add, shares)

        return reduce(add, evolve(self, weights=weights).shared_out(of_run))

    @cached_property
    def cross_products(self) -> Array | Bordered:
        """`bordered_gram` under the case weights. Finding the rank needs it, and least squares then has it free."""
        return self.gram(self.weights) if self.largest_factor is None else self.bordered_gram(self.weights)

    def sums_by(self, groups: Ints, n_groups: int, weights: Floats) -> Floats:
        """The weighted sum of each column in each group of rows, with a row for each column."""
        numeric = np.array([np.bincount(groups, column * weights, n_groups) for column in self.numeric])
        factors = (term.sums_by(groups, n_groups, weights) for term in self.factors)
        stored = np.concatenate([numeric.reshape(len(self.numeric), n_groups), *factors])
        sums = stored if self.layout is None else stored[self.layout]
        sums = sums if self.scale is None else sums * self.scale[:, None]
        return np.asarray(sums if self.rotation is None else self.rotation.T @ sums)

    def column_squares(self, weights: Floats) -> Floats:
        """The diagonal of `X' W X`."""
        return np.asarray(sum(block.column_squares(weights[rows]) for rows, block in self.blocks()))

    def squared_lengths(self, coef: Floats, weights: Floats | None = None) -> Floats:
        """The weighted sum of squares of `X b`, for each row `b` of `coef`."""
        total = np.zeros(len(coef))
        for rows, block in self.blocks(len(coef)):
            squares = block.dot(coef) ** 2
            total += squares.sum(axis=1) if weights is None else squares @ weights[rows]
        return total

    def triangular_factor(self, weights: Floats | None = None) -> Floats:
        """The `R` of a QR decomposition of `sqrt(W) X`. It keeps the digits that `gram` squares away."""
        upper = np.zeros((0, self.n_columns))
        for rows, block in self.blocks(self.n_columns):
            columns = block.dense() if weights is None else block.dense() * np.sqrt(weights[rows])
            upper = np.asarray(np.linalg.qr(np.concatenate([upper, columns.T]), mode="r"))
        return upper

    def dense(self, copies: float = 1) -> Floats:
        """X as a NumPy matrix with a row for each row of the data. It may share this design's memory.

        It is refused if memory cannot hold as many `copies` of it as the caller will come to have.
        """
        require_memory(
            copies * self.n_rows * self.n_columns,
            f"A dense matrix of {self.n_rows:,} rows by {self.n_columns:,} columns",
            "Use fewer levels or rows. A regression on the torch engine needs no dense matrix.",
        )
        if (
            isinstance(self.numeric, np.ndarray)
            and not self.factors
            and self.layout is self.scale is self.rotation is None
        ):
            return self.numeric.T
        columns = np.empty((self.n_columns, self.n_rows))
        for rows, block in self.blocks(self.n_columns):
            columns[:, rows] = block.dense()
        return columns.T

    def compact(self) -> "Floats | scipy.sparse.csr_array[np.float64]":
        """X as a sparse matrix where indicators make it mostly zeros, and otherwise dense."""
        filled = len(self.numeric) + sum(1 if term.contrast is None else term.width for term in self.factors)
        if self.rotation is not None or self.scale is not None or 8 * filled > self.n_columns:
            return self.dense()
        numeric = scipy.sparse.csr_array(self._packed(slice(0, self.n_rows)).T)
        parts = [numeric, *(term.sparse() for term in self.factors)]
        stored = scipy.sparse.csr_array(scipy.sparse.hstack(parts, format="csr"))
        return stored if self.layout is None else stored[:, self.layout]
