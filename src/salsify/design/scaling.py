"""Putting a design's columns on one scale, and coefficients back on the original ones."""

import math

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.core.threads import in_threads
from salsify.design.design import Design
from salsify.design.partwise import InParts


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

    def columns(self, index: np.ndarray) -> "Scaling":
        return Scaling(self.center[index], self.scale[index])


def standardize(design: Design) -> tuple[Design, Scaling]:
    """Give each numeric column a root mean square of one, about its centre if there is an intercept.

    The design is left as it is. The result has its own numeric columns, which are the one copy that a fit makes.
    """
    if isinstance(design, InParts):
        return design.standardized()
    packed = np.empty((len(design.numeric), design.n_rows))
    stride = design.n_rows // 4096 + 1

    def scale_column(place: int) -> tuple[float, float]:
        column, scaled = design.numeric[place], packed[place]
        with np.errstate(all="ignore"):
            # Any centre within the bulk of the column will do, so a few thousand rows give it.
            center = column[::stride].mean() if design.intercept and place else 0.0
            size = _root_mean_square(np.subtract(column, center, out=scaled))
            scaled *= 1 / size
        return center, size

    found = in_threads(scale_column, range(len(packed)), n_numbers=packed.size)
    centers, scales = [center for center, _ in found], [size for _, size in found]
    with np.errstate(all="ignore"):
        factors = []
        for term in design.factors:
            scale = 1.0 if term.multiplier is None else _root_mean_square(term.multiplier)
            term = term if term.multiplier is None else evolve(term, multiplier=term.multiplier / scale)
            sizes = (
                np.ones(term.width) if term.contrast is None else np.array([*map(_root_mean_square, term.contrast.T)])
            )
            factors.append(term if term.contrast is None else evolve(term, contrast=term.contrast / sizes))
            centers += [0.0] * term.width
            scales += list(scale * sizes)
    scaling = Scaling(np.array(centers), np.array(scales)).columns(design.places)
    if not (finite := np.isfinite(scaling.scale) & (scaling.scale > 1e-300)).all():
        name = design.names[finite.argmin()]
        raise DataError(f"The values of {name} are too large or too small to compute with.", "Rescale its columns.")
    return evolve(design, numeric=packed, factors=tuple(factors)), scaling


def _root_mean_square(values: Floats) -> float:
    """One for a column of zeros, and the largest size where the squares overflow or vanish."""
    # einsum stays on this thread. BLAS would leave its threads spinning while torch wants the cores.
    root = math.sqrt(np.einsum("i,i", values, values) / len(values))
    return root if 1e-140 < root < 1e140 else float(np.abs(values).max()) or 1.0
