"""The problem that a regression with random terms poses, the data that its engine receives, and the answer."""

from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.glm.problem import Glm


@frozen
class MixedGlm:
    """A generalised linear model whose linear predictor is `X coef + Z b`, with normal random effects `b`.

    Attributes:
        glm: The family and the link.
        reml: Whether a linear model maximises the restricted likelihood.
        n_nodes: The nodes of adaptive quadrature. One is Laplace's approximation.
    """

    glm: Glm
    reml: bool = False
    n_nodes: int = 1


@frozen(eq=False)
class RandomTerm:
    """The term `(columns | group)`: each level has an effect for each of the `columns`, which are rows of that array.

    `codes` has each row's level, and every level occurs.
    """

    codes: Ints
    n_levels: int
    columns: Floats

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def n_effects(self) -> int:
        return self.width * self.n_levels


@frozen(eq=False)
class MixedDesign:
    """The fixed columns with the outcome, weights and offset, and the random terms."""

    fixed: Design
    terms: tuple[RandomTerm, ...]
