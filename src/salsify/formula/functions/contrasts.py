"""Contrasts: how a factor's levels become one column fewer."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import did_you_mean, listing
from salsify.data.factors import Factor
from salsify.formula.library import contrast_matrix
from salsify.formula.registry import constant, rowwise
from salsify.formula.values import Matrix, Text, Unusable, Value, as_factor, as_numbers, one_count, one_text

KINDS = ("treatment", "SAS", "sum", "helmert", "poly")
MAX_POLYNOMIAL_LEVELS = 95
MAX_MATRIX_LEVELS = 5_000


@frozen(eq=False)
class Coding:
    """The columns that stand for a factor: what each adds to the name, and their values.

    These are the rows of `matrix`, one for each level. With no matrix they are indicators, of all levels but `base`.
    """

    suffixes: tuple[str, ...]
    matrix: Floats | None = None
    base: int | None = None


@frozen(eq=False)
class Contrast:
    """A kind of contrast or the user's own matrix, before the levels are settled."""

    kind: str | Matrix
    base: str | None = None
    how_many: int | None = None

    def coding(self, labels: Sequence[str]) -> Coding:
        if self.kind in ("treatment", "SAS") and self.how_many is None:
            default = 0 if self.kind == "treatment" else len(labels) - 1
            base = labels.index(self.base) if self.base in labels else default
            return Coding((*labels[:base], *labels[base + 1 :]), base=base)
        columns = self.columns(labels)
        return Coding(columns.names[: self.how_many], np.ascontiguousarray(columns.values[: self.how_many].T))

    def columns(self, labels: Sequence[str]) -> Matrix:
        n_levels = len(labels)
        limit = MAX_POLYNOMIAL_LEVELS if self.kind == "poly" else MAX_MATRIX_LEVELS
        if not 2 <= n_levels <= limit:
            raise Unusable(
                f"these contrasts take from 2 to {limit:,} levels, and it has {n_levels:,}",
                "Use treatment contrasts, as factor(x, ordered = FALSE) does.",
            )
        if isinstance(self.kind, Matrix):
            return _completed(self.kind, n_levels, self.how_many or n_levels - 1)
        if self.kind in ("treatment", "SAS"):
            indicators = evolve(self, how_many=None).coding(labels)
            return Matrix(np.delete(np.eye(n_levels), indicators.base or 0, axis=0), indicators.suffixes)
        values = contrast_matrix(self.kind, n_levels).T
        if self.kind == "poly":
            return Matrix(values, (".L", ".Q", ".C", *(f"^{power}" for power in range(4, n_levels)))[: n_levels - 1])
        return Matrix.numbered(values)


def _completed(given: Matrix, n_levels: int, wanted: int) -> Matrix:
    """The user's contrasts, with as many orthogonal ones after them as are still wanted."""
    if len(given) != n_levels or not np.isfinite(given.values).all():
        raise Unusable(f"the contrasts need a number for each of the {n_levels} levels in use, and have {len(given)}")
    if len(given.values) >= wanted:
        return Matrix(given.values[:wanted], given.names[:wanted])
    spanned = np.column_stack([np.ones(n_levels), given.values.T])
    if np.linalg.matrix_rank(spanned) < spanned.shape[1]:
        raise Unusable("the contrasts depend on one another, or on the intercept")
    others = np.linalg.qr(spanned, mode="complete")[0][:, spanned.shape[1] : wanted + 1]
    return Matrix.numbered(np.concatenate([given.values, others.T]))


@frozen(eq=False)
class Contrasted(Factor):
    """A factor whose contrasts were chosen with `C()`."""

    contrast: Contrast = Contrast("treatment")


def contrast_of(factor: Factor) -> Contrast:
    return factor.contrast if isinstance(factor, Contrasted) else Contrast("poly" if factor.ordered else "treatment")


@rowwise("C", rows="object", learns="values")
def with_contrasts(
    object: Value, contr: Value | None = None, how_many: Value | None = None, *, base: Value | None = None
) -> Value:
    factor = as_factor(object)
    kind: str | Matrix = contrast_of(factor).kind
    if isinstance(contr, Text):
        kind = one_text(contr, "contr").removeprefix("contr.")
        if kind not in KINDS:
            known = [f"contr.{name}" for name in KINDS]
            raise Unusable(f"{kind!r} is not a contrast", did_you_mean(kind, KINDS) or f"They are {listing(known)}.")
    elif contr is not None:
        kind = contr if isinstance(contr, Matrix) else Matrix.numbered(as_numbers(contr)[None])
    if base is not None and kind != "treatment":
        raise Unusable("only treatment contrasts have a `base`")
    base_label = None if base is None else factor.labels[one_count(base, "base", most=len(factor.levels)) - 1]
    count = None if how_many is None else one_count(how_many, "how.many")
    return Contrasted(factor.codes, factor.levels, factor.ordered, Contrast(kind, base_label, count))


def _labels(n: Value) -> list[str]:
    if len(n) == 1:
        return [str(place + 1) for place in range(one_count(n, "n", 2, MAX_MATRIX_LEVELS))]
    factor = as_factor(n)
    return list(factor.spread(factor.labels, "NA"))


@constant("contr.treatment")
def treatment(n: Value, base: Value | None = None) -> Value:
    labels = _labels(n)
    place = 0 if base is None else one_count(base, "base", most=len(labels)) - 1
    return Contrast("treatment", labels[place] if labels else None).columns(labels)


def _register(kind: str) -> None:
    @constant(f"contr.{kind}")
    def matrix(n: Value) -> Value:
        return Contrast(kind).columns(_labels(n))


for _kind in KINDS[1:]:
    _register(_kind)
