"""What a mixed model learnt, as plain data."""

import math
from abc import ABC
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.data.factors import MISSING
from salsify.design.design import Design
from salsify.formula.encoder import Encoder
from salsify.inference.coefficients import Coefficients
from salsify.inference.ratios import NestedModel, information_criteria
from salsify.mixed.problem import MixedGlm
from salsify.mixed.solution import Satterthwaite, TermEffects
from salsify.models.mixed.grouping import Grouping
from salsify.models.regression.linear import LinearEstimate
from salsify.optimization.factorization import Root


@frozen(eq=False)
class FittedTerm:
    """One random term.

    Attributes:
        place: Its place among the encoder's special terms.
        group: Its group's name, such as "Subject".
        label: Its own name in tables, such as "Subject.1" for that group's second term.
        names: Those of its columns.
    """

    place: int
    group: str
    label: str
    names: tuple[str, ...]
    grouping: Grouping
    effects: TermEffects

    def predict(self, columns: Design, codes: Ints, chosen: Sequence[bool] | None = None) -> Floats:
        """What the `chosen` columns' effects add to each row. A level that was not seen adds nothing."""
        modes, added = np.nan_to_num(self.effects.modes), np.zeros(columns.n_rows)
        places = np.arange(len(modes)) if chosen is None else np.flatnonzero(chosen)
        for rows, block in columns.blocks(len(modes)):
            added[rows] = np.einsum("kn,kn->n", block.dense()[places], modes[places[:, None], codes[rows]])
        return np.where(codes == MISSING, 0.0, added)

    def parameters(self) -> Iterator[tuple[str, int, int]]:
        """broom.mixed's name for each standard deviation and then each correlation, with its row and column."""
        for i, name in enumerate(self.names):
            yield f"sd__{name}", i, i
        for (i, first), (j, second) in combinations(enumerate(self.names), 2):
            yield f"cor__{first}.{second}", i, j


@frozen
class MixedStatistics:
    """The statistics of the whole fit.

    Attributes:
        log_likelihood: The restricted one under REML.
        deviance: The sum of the squared deviance residuals, given the modes.
        sigma: The root of the dispersion, which is one unless the family estimates it.
    """

    log_likelihood: float
    deviance: float
    sigma: float
    n_rows: int
    n_incomplete: int
    n_parameters: int

    @property
    def criteria(self) -> dict[str, float]:
        return information_criteria(self.log_likelihood, self.n_parameters, self.n_rows)

    @property
    def nested(self) -> NestedModel:
        return NestedModel(self.log_likelihood, self.n_parameters)


@frozen(eq=False, repr=False)
class MixedParts(LinearEstimate, ABC):
    """The `coefficients` are the fixed effects, and an aliased one is NaN.

    Attributes:
        encoder: The formula, so that its terms can be tested without the rows.
        covariance: That of the fixed effects that are not aliased.
        df: A linear model's degrees of freedom.
        dependencies: For each aliased term, a combination of the columns that was zero in every training row.
        notes: What a summary says of singular or undetermined covariances.
    """

    encoder: Encoder
    reml: bool
    n_nodes: int
    covariance: Root
    df: Satterthwaite | None
    dependencies: Floats
    random: tuple[FittedTerm, ...]
    statistics: MixedStatistics
    notes: tuple[str, ...]

    @property
    def mixed_problem(self) -> MixedGlm:
        return MixedGlm(self.problem, self.reml, self.n_nodes)

    @property
    def fixed_effects(self) -> Coefficients:
        return Coefficients(self.terms, self.coefficients[0], self.covariance, self.df or math.inf, self.dependencies)

    @property
    def has_residual_term(self) -> bool:
        """Whether `sigma` is the standard deviation of a row about its mean."""
        return self.problem.distribution.has_constant_variance
