"""Putting a design's columns on one scale, and coefficients back on the original ones."""

import numpy as np
import scipy.sparse
from attrs import evolve, frozen

from salsify.core.arrays import LARGEST_ROOT, Array, Floats
from salsify.core.errors import DataError
from salsify.core.threads import in_threads
from salsify.design.block import BAND_SIZE, SparseTerm
from salsify.design.design import Design
from salsify.design.partwise import InParts

# Any centre within the bulk of a column will do, so this many rows give it.
ROWS_FOR_A_CENTER = 4096


@frozen(eq=False)
class Scaling:
    """A scaled column is `(column - center) / scale`. Centres are zero unless the first column is the intercept."""

    center: Floats
    scale: Floats

    def to_original(self, coef: Floats) -> Floats:
        """The coefficients, along the last axis, that give the same predictions from the original columns."""
        original = coef / self.scale
        original[..., :1] -= (original @ self.center)[..., None]
        return original

    def to_scaled(self, coef: Floats) -> Floats:
        """The inverse of `to_original`."""
        scaled = coef.copy()
        scaled[..., :1] += (coef @ self.center)[..., None]
        return scaled * self.scale

    def columns(self, index: np.ndarray) -> "Scaling":
        return Scaling(self.center[index], self.scale[index])


def standardize(design: Design) -> tuple[Design, Scaling]:
    """Give each numeric column a root mean square of one, about its centre if there is an intercept.

    The design is left as it is. The result has its own numeric columns, which are the one copy that a fit makes.
    """
    if isinstance(design, InParts):
        return design.standardized()
    packed = np.empty((len(design.numeric), design.n_rows))
    stride, band = design.n_rows // ROWS_FOR_A_CENTER + 1, max(BAND_SIZE // design.n_rows, 1)

    def scale_band(start: int) -> Floats:
        columns: Array = design.numeric[start : start + band]
        scaled = packed[start : start + band]
        if isinstance(columns, tuple):
            columns = columns[0][None] if len(columns) == 1 else np.array(columns)
        with np.errstate(all="ignore"):
            centers = columns[:, ::stride].mean(axis=1) if design.intercept else np.zeros(len(scaled))
            if start == 0:
                centers[0] = 0
            sizes = _root_mean_squares(np.subtract(columns, centers[:, None], out=scaled))
            scaled *= 1 / sizes[:, None]
        return np.array([centers, sizes])

    found = in_threads(scale_band, range(0, len(packed), band), n_numbers=packed.size)
    with np.errstate(all="ignore"):
        factors = []
        for term in design.factors:
            sizes = np.ones(term.width)
            if isinstance(term, SparseTerm):
                largest = abs(term.sparse()).max(axis=0).toarray().ravel()
                sizes = np.where(largest == 0, 1, largest)
                term = SparseTerm.of(term.sparse() @ scipy.sparse.diags_array(1 / sizes))
            elif term.contrast is not None:
                sizes = _root_mean_squares(term.contrast.T)
                term = evolve(term, contrast=term.contrast / sizes)
            if term.multiplier is not None:
                size = _root_mean_squares(term.multiplier[None])
                term, sizes = evolve(term, multiplier=term.multiplier / size), sizes * size
            factors.append(term)
            found.append(np.array([np.zeros(term.width), sizes]))
    scaling = Scaling(*np.concatenate([np.empty((2, 0)), *found], axis=1)).columns(design.places)
    if not (finite := np.isfinite(scaling.scale) & (scaling.scale > 1e-300)).all():
        name = design.names[finite.argmin()]
        raise DataError(f"The values of {name} are too large or too small to compute with.", "Rescale its columns.")
    return evolve(design, numeric=packed, factors=tuple(factors)), scaling


def _root_mean_squares(columns: Floats) -> Floats:
    """One for a column of zeros, and the largest size where the squares overflow or vanish."""
    # einsum stays on this thread. BLAS would leave its threads spinning while torch wants the cores.
    roots: Floats = np.sqrt(np.einsum("ij,ij->i", columns, columns) / columns.shape[1])
    if (extreme := ~((roots > 1 / LARGEST_ROOT) & (roots < LARGEST_ROOT))).any():
        largest = np.abs(columns[extreme]).max(axis=1)
        roots[extreme] = np.where(largest == 0, 1, largest)
    return roots
