"""The likelihood in a form that suits the model's size: a large factor eliminated, or many classes implicit."""

from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Array, Floats, like_array, namespace, to_numpy, zeros
from salsify.core.memory import require_memory
from salsify.design.block import Block
from salsify.design.design import Design
from salsify.design.partwise import InParts
from salsify.glm.families import family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.problem import Glm
from salsify.optimization.factorization import Factorization, ImplicitMatrix, factorize, require_square
from salsify.optimization.point import Point

# The information has a block for each pair of classes and its preconditioner one for each class, so conjugate
# gradients pay from this many classes and coefficients on. With the larger count, its Cholesky factor alone costs more.
MANY_CLASSES, MANY_COEFFICIENTS, VERY_MANY_COEFFICIENTS = 7, 200, 2_000


def likelihood_of(design: Design, problem: Glm) -> Likelihood:
    """The likelihood of a problem with no penalty. Its information need not be a dense matrix."""
    family = family_of(problem)
    size = family.n_predictors * design.n_columns
    is_large = size >= (MANY_COEFFICIENTS if problem.n_classes >= MANY_CLASSES else VERY_MANY_COEFFICIENTS)
    if family.n_predictors > 1 and is_large and not isinstance(design, InParts):
        what = f"Keeping the probabilities of {problem.n_classes:,} classes for {design.n_rows:,} rows"
        require_memory(2 * problem.n_classes * design.n_rows, what, "Pool rare classes, or fit to a sample.")
        return ManyClassLikelihood(design, family)
    return Likelihood(design, family, eliminate=family.n_predictors == 1)


@frozen(eq=False)
class ManyClassLikelihood(Likelihood):
    def at(self, coef: Array | None, *, information: bool = True) -> Point:
        plain = Likelihood(self.design, self.family)
        point = plain.at(coef, information=False)
        return evolve(point, information=ManyClassInformation(plain, point.coef)) if information else point


@frozen(eq=False)
class ManyClassInformation(ImplicitMatrix):
    """A multinomial model's information, the sum over rows of `(diag(p) - p p') ⊗ x x'`, which is never formed."""

    likelihood: Likelihood
    coef: Array

    @cached_property
    def _blocks(self) -> list[tuple[Block, Array, Array | None]]:
        """Each block of rows, with the probabilities of the classes after the first, and its weights."""
        design, mean = self.likelihood.design, self.likelihood.family.mean
        return [
            (block, mean(block.dot(self.coef)), None if design.weights is None else design.weights[rows])
            for rows, block in design.blocks(len(self.coef))
        ]

    def __matmul__(self, vector: Floats) -> Floats:
        move, product = like_array(vector.reshape(self.coef.shape), self.coef), zeros(self.coef.shape, self.coef)
        for block, shares, weights in self._blocks:
            change = block.dot(move)
            change *= shares
            change -= shares * change.sum(0)
            product += block.t_dot(change if weights is None else change * weights)
        return to_numpy(product).ravel()

    def preconditioner(self) -> "ClassBlocks | None":
        eliminated, totals = self.likelihood.design.largest_factor, [0] * (len(self.coef) + 1)
        for block, shares, weights in self._blocks:
            shares = namespace(shares).concat([1 - shares.sum(0)[None], shares])
            spreads = shares * (1 - shares) if weights is None else shares * (1 - shares) * weights
            if eliminated is None:
                grams = list(to_numpy(block.grams(spreads)))
            else:
                grams = [block.bordered_gram(spread, eliminated) for spread in spreads]
            totals = [total + gram for total, gram in zip(totals, grams, strict=True)]
        factors = [factor for total in totals if (factor := factorize(total)) is not None]
        return ClassBlocks(factors) if len(factors) == len(totals) else None

    def dense(self) -> Floats:
        require_square(self.coef.shape[0] * self.coef.shape[1])
        return to_numpy(self.likelihood.at(self.coef).information)

    def detached(self) -> "ManyClassInformation":
        design = self.likelihood.design.converted(lambda array: to_numpy(array).copy())
        return ManyClassInformation(evolve(self.likelihood, design=design), to_numpy(self.coef))


@frozen(eq=False)
class ClassBlocks:
    """An approximate inverse of the information, from the factors of each class's own block `A = X' p(1 - p) X`.

    It is `diag(A₁⁻¹, A₂⁻¹, ...) + 11' ⊗ A₀⁻¹`. The second term lets all the classes move together against the first.
    """

    factors: list[Factorization]

    @property
    def pivots(self) -> Floats:
        return np.concatenate([factor.pivots for factor in self.factors])

    def solve(self, vector: Floats) -> Floats:
        (first, *others), by_class = self.factors, vector.reshape(len(self.factors) - 1, -1)
        alone = np.array([factor.solve(own) for factor, own in zip(others, by_class, strict=True)])
        return np.asarray(alone + first.solve(by_class.sum(axis=0))).ravel()
