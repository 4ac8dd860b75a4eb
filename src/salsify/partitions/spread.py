"""What the first pass over a design finds: its size, the spread of its columns, and the totals of its vectors."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import evolve, frozen
from scipy.linalg import norm

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.design.partwise import Partition, PartitionedVector


@frozen(eq=False)
class Spread:
    """Spreads are root mean squares, which are found and merged without squaring, so that none overflows.

    Attributes:
        names: Those of the stored columns, in their order.
        centers: The mean of each numeric column.
        deviations: The spread of each about its mean.
        multipliers: The spread about zero of each factor term's multiplier, or one.
        vectors: For each that the design has: its sum, its weighted sum, its least value and its greatest.
    """

    n_rows: int
    names: tuple[str, ...]
    centers: Floats
    deviations: Floats
    multipliers: Floats
    vectors: dict[str, Floats]

    @classmethod
    def of(cls, part: Partition) -> Self:
        with np.errstate(all="ignore"):
            centers = np.array([column.mean() for column in part.numeric])
            deviations = np.array(
                [_size(column - center) for column, center in zip(part.numeric, centers, strict=True)]
            )
        multipliers = np.array([1.0 if term.multiplier is None else _size(term.multiplier) for term in part.factors])
        vectors = {
            name: np.array([v.sum(), v.sum() if part.weights is None else v @ part.weights, v.min(), v.max()])
            for name in ("outcome", "weights", "offset", "trials")
            if (v := getattr(part, name)) is not None
        }
        names = tuple(part.names[place] for place in np.argsort(part.places))
        return cls(part.n_rows, names, centers, deviations, multipliers, vectors)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        def table(name: str) -> Floats:
            return np.array([getattr(part, name) for part in parts])

        n_rows = int(table("n_rows").sum())
        shares, vectors = table("n_rows") / n_rows, {}
        with np.errstate(all="ignore"):
            # Measured from the first partition's, the centre of a constant column stays exactly what it is.
            centers = parts[0].centers + shares @ (table("centers") - parts[0].centers)
            about_center = np.hypot(table("deviations"), table("centers") - centers)
            spreads = [
                np.hypot.reduce(np.sqrt(shares)[:, None] * each) for each in (about_center, table("multipliers"))
            ]
        for name in parts[0].vectors:
            total, weighted, least, greatest = np.array([part.vectors[name] for part in parts]).T
            vectors[name] = np.array([total.sum(), weighted.sum(), least.min(), greatest.max()])
        return cls(n_rows, parts[0].names, centers, spreads[0], spreads[1], vectors)

    def vector(self, name: str) -> PartitionedVector | None:
        if name not in self.vectors:
            return None
        total, weighted, least, greatest = self.vectors[name].tolist()
        total_weight = float(self.vectors["weights"][0]) if "weights" in self.vectors else self.n_rows
        return PartitionedVector(name, self.n_rows, total, weighted / total_weight, least, greatest)

    def as_two_rows(self, design: Design) -> Design:
        """The design with two rows whose columns have these centres and spreads."""
        factors = (
            term if term.multiplier is None else evolve(term, multiplier=np.full(2, size))
            for term, size in zip(design.factors, self.multipliers, strict=True)
        )
        numeric = self.centers[:, None] + self.deviations[:, None] * np.array([-1, 1])
        return evolve(design, n_rows=2, numeric=numeric, factors=tuple(factors))


def _size(values: Floats) -> float:
    return float(norm(values, check_finite=False) / np.sqrt(len(values)))
