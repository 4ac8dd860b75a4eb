"""Linear mixed models by statsmodels' `MixedLM`. It has one set of groups, with variance components in each."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams, VCSpec

from salsify.core.arguments import check_count
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import EngineError
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.mixed.answer import MixedFit, OriginalMixedFit, OriginalTerm
from salsify.mixed.problem import MixedDesign, MixedGlm, RandomTerm
from salsify.mixed.structure import is_nested

# Its default, BFGS, stops short of the optimum on ordinary random slopes.
OPTIONS = {"method": "powell", "xtol": 1e-8, "ftol": 1e-14}
# Each group's effects are a dense matrix.
MOST_EFFECTS_IN_A_GROUP = 1_000
_USE_TORCH = 'Use engine="torch".'


class Nesting(NamedTuple):
    """Each row's group, any term that is `MixedLM`'s own, and the terms that are variance components."""

    groups: Ints
    outer: int | None
    components: list[int]

    @classmethod
    def of(cls, terms: Sequence[RandomTerm]) -> Self:
        holding = [p for p, outer in enumerate(terms) if all(is_nested(term, outer) for term in terms)]
        outer = max(holding, key=lambda place: terms[place].width, default=None)
        components = [place for place in range(len(terms)) if place != outer]
        if any(terms[place].width > 1 for place in components):
            raise EngineError(
                "The statsmodels engine can correlate the random effects of one term, whose group holds all others.",
                _USE_TORCH,
            )
        n_groups = 1 if outer is None else terms[outer].n_levels
        if (count := sum(term.n_effects for term in terms) // n_groups) > MOST_EFFECTS_IN_A_GROUP:
            raise EngineError(
                f"The statsmodels engine would need {count:,} random effects in one dense matrix, past the limit of "
                f"{MOST_EFFECTS_IN_A_GROUP:,}.",
                _USE_TORCH,
            )
        return cls(np.zeros_like(terms[0].codes) if outer is None else terms[outer].codes, outer, components)


def fit_mixed(design: MixedDesign, problem: MixedGlm, *, maxiter: int = 200) -> MixedFit:
    check_count("maxiter", maxiter)
    nesting, roots = Nesting.of(design.terms), {}
    with quietly():
        model = _model(design.fixed, [*map(_numbered, design.terms)], nesting, "y")
        try:
            results = model.fit(reml=problem.reml, maxiter=maxiter, **OPTIONS)
        except (np.linalg.LinAlgError, ValueError) as error:
            raise EngineError(f"The statsmodels engine broke down on this model: {error}.", _USE_TORCH) from None
    if nesting.outer is not None:
        variances, axes = np.linalg.eigh(np.asarray(results.cov_re_unscaled))
        roots[nesting.outer] = axes * np.sqrt(np.maximum(variances, 0))
    roots |= zip(nesting.components, np.sqrt(results.vcomp / results.scale).reshape(-1, 1, 1), strict=True)
    return MixedFit([roots[place] for place in range(len(roots))], restate=_results)


def describe_mixed(problem: MixedGlm, *, maxiter: int) -> str:
    fit = call_text("fit", {"reml": problem.reml, "maxiter": maxiter, **OPTIONS})
    return f"statsmodels.api.MixedLM(y, X, groups, exog_re, exog_vc).{fit}"


def _model(fixed: Design, terms: Sequence[OriginalTerm], nesting: Nesting, outcome: str) -> Any:
    groups, own = nesting.groups, None
    if nesting.outer is not None:
        outer = terms[nesting.outer]
        groups, own = np.asarray(outer.levels)[groups], pd.DataFrame(outer.term.columns.T, columns=outer.names)
    # MixedLM takes the groups in the order of their labels.
    _, codes, counts = np.unique(groups, return_inverse=True, return_counts=True)
    by_group = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    inner = [terms[place] for place in nesting.components]
    labels = [[[each.levels[code] for code in np.unique(each.term.codes[rows])] for rows in by_group] for each in inner]
    matrices = [[_indicators(each.term, rows) for rows in by_group] for each in inner]
    components = VCSpec([each.group for each in inner], labels, matrices)
    y = pd.Series(fixed.outcome if fixed.offset is None else fixed.outcome - fixed.offset, name=outcome)
    return MixedLM(y, pd.DataFrame(fixed.dense(), columns=fixed.names), groups, own, components)


def _numbered(term: RandomTerm) -> OriginalTerm:
    return OriginalTerm("group", [*map(str, range(term.n_levels))], tuple(map(str, range(term.width))), term)


def _indicators(term: RandomTerm, rows: Ints) -> Floats:
    codes = term.codes[rows]
    return np.asarray((codes[:, None] == np.unique(codes)) * term.columns[0, rows, None])


def _results(fit: OriginalMixedFit) -> Any:
    """A second fit, on the user's columns, which starts at the estimates."""
    nesting = Nesting.of([each.term for each in fit.terms])
    relative = [covariance / fit.sigma**2 for covariance in fit.covariances]
    kept = np.flatnonzero(~np.isnan(fit.fixed.coef[0]))
    start = MixedLMParams.from_components(
        fit.fixed.coef[0, kept],
        np.empty((0, 0)) if nesting.outer is None else relative[nesting.outer],
        vcomp=np.array([relative[place].item() for place in nesting.components]),
    )
    with quietly():
        model = _model(fit.fixed.design.columns(kept), fit.terms, nesting, fit.fixed.outcome)
        return model.fit(start, reml=fit.problem.reml, **OPTIONS)
