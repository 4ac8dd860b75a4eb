"""The working basis: independent, well-scaled columns on which every library reaches R's digits."""

from functools import cached_property

import numpy as np
from attrs import evolve, frozen
from scipy.linalg import solve_triangular

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.design.scaling import Scaling, standardize
from salsify.glm.bordered_rank import find_bordered_rank
from salsify.glm.newton import sample_of
from salsify.glm.problem import Glm
from salsify.glm.rank import Rank, clearly_independent, find_rank
from salsify.optimization.bordered import Bordered
from salsify.optimization.factorization import dense_matrix

# The share of its length below which lm and glm take what is left of a column for nothing.
ALIASED_IN_LM = 1e-7
ALIASED_IN_GLM = 1e-11


@frozen(eq=False)
class ChangeOfBasis:
    """Between coefficients of the working columns and those of the kept original ones, along the last axis."""

    scaling: Scaling
    rotation: Floats | None

    def to_original(self, coef: Floats) -> Floats:
        return self.scaling.to_original(coef if self.rotation is None else coef @ self.rotation.T)

    def to_working(self, coef: Floats) -> Floats:
        scaled = self.scaling.to_scaled(coef)
        return scaled if self.rotation is None else solve_triangular(self.rotation, scaled.T).T

    def combinations(self, rows: Floats) -> Floats:
        """Linear combinations of the original coefficients, as combinations of the working ones."""
        scaled = (rows - rows[..., :1] * self.scaling.center) / self.scaling.scale
        return scaled if self.rotation is None else scaled @ self.rotation


@frozen(eq=False)
class Basis:
    """A design in the working basis, and the way back to the original columns."""

    design: Design
    scaling: Scaling
    rank: Rank

    @classmethod
    def of(cls, design: Design, problem: Glm) -> "Basis":
        """The basis in which a regression is fitted."""
        if problem.is_least_squares:
            return cls.at_tolerance(design, ALIASED_IN_LM, by_sample=False)
        return cls.at_tolerance(design, ALIASED_IN_GLM)

    @classmethod
    def at_tolerance(cls, design: Design, tolerance: float, *, by_sample: bool = True) -> "Basis":
        """A column is aliased if at most that share of its length is left after the columns before it.

        `by_sample` lets a sample show that none is. That saves nothing where the fit needs `cross_products` anyway.
        """
        scaled, scaling = standardize(design)
        rank = _rank(scaled, scaling, tolerance, by_sample)
        independent = scaled if len(rank.kept) == scaled.n_columns else scaled.columns(rank.kept)
        return cls(independent if rank.rotation is None else evolve(independent, rotation=rank.rotation), scaling, rank)

    @property
    def kept(self) -> Ints:
        return self.rank.kept

    @cached_property
    def change(self) -> ChangeOfBasis:
        return ChangeOfBasis(self.scaling.columns(self.kept), self.rank.rotation)

    def to_original(self, coef: Floats) -> Floats:
        return self.change.to_original(coef)

    def to_working(self, coef: Floats) -> Floats:
        return self.change.to_working(coef)

    def dependencies(self) -> Floats:
        """For each aliased column, a combination of the original columns that was zero in every row."""
        return self.scaling.to_original(self.rank.dependencies)


def _rank(design: Design, scaling: Scaling, tolerance: float, by_sample: bool) -> Rank:
    n_columns, shift = design.n_columns, scaling.center / scaling.scale
    everything = Rank(np.arange(n_columns), np.zeros((0, n_columns)))
    if not n_columns:
        return everything
    # More rows only take columns further apart, so a sample can show that they are independent.
    if by_sample and not design.factors and design.weights is None and (sample := sample_of(design, n_columns)):
        squared_lengths = np.full(n_columns, float(design.n_rows))
        floors = tolerance * np.sqrt(squared_lengths) * (1 + np.abs(shift))
        if clearly_independent(sample.gram(), squared_lengths, floors):
            return everything
    gram = design.cross_products
    squares, sums = gram.diagonal(), gram @ np.eye(1, n_columns)[0]
    floors = tolerance * np.sqrt(np.abs(squares + 2 * shift * sums + shift**2 * squares[0]))
    if isinstance(gram, Bordered) and (rank := find_bordered_rank(design, gram, floors)) is not None:
        return rank
    return find_rank(design, dense_matrix(gram), floors)
