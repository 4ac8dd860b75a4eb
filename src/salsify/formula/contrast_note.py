"""The note under a summary that names the factors with polynomial contrasts."""

from collections.abc import Sequence
from textwrap import fill

from salsify.core.errors import listing
from salsify.formula.encoder import Encoder

WIDTH = 100


def polynomial_factors(encoder: Encoder) -> list[str]:
    """The variables of a formula that are coded by orthogonal polynomials."""
    parts = (part for term in encoder.parts for part in term)
    variables = dict.fromkeys(part.variable for part in parts if part.coding and part.coding.suffixes[:1] == (".L",))
    return [encoder.terms.variables[variable].text for variable in variables]


def contrast_note(factors: Sequence[str]) -> str:
    """Their coefficients are easily taken for those of levels, so a summary says what they are."""
    return fill(
        f"Polynomial contrasts are used for {listing(factors, quote=False)}, as they are for any ordered factor. The "
        "terms are linear, quadratic and higher trends across the levels, not differences from the first level. For "
        "those, make the factor unordered.",
        WIDTH,
    )
