"""A Cox model as the effects verbs see it, with the types of R's `predict.coxph`."""

from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.data.labels import level_text
from salsify.data.table import Data
from salsify.effects.model import LinearModel, LinearPredictor, Scale
from salsify.formula.encoder import Encoder
from salsify.formula.values import as_numbers
from salsify.inference.coefficients import Coefficients
from salsify.models.survival.baseline import RiskCurves
from salsify.models.survival.outcome import eval_times
from salsify.models.survival.revisit import without_intercept
from salsify.models.survival.strata import new_strata
from salsify.survival.functions import times_of

# Before the first event the hazard is zero. A finite stand-in for its log keeps derivatives finite.
LOG_OF_NO_HAZARD = -1e4
_KNOWN_BASELINE = (
    "The standard errors of a Cox model's survival take the baseline hazard as known, and may be too small. "
    'Bootstrap them, or use type="lp" or "risk".'
)


def cox_effects(
    coefficients: Coefficients, encoder: Encoder, curves: RiskCurves, means: Floats, eval_time: Any
) -> LinearModel:
    """Survival and expected events are at `eval_time`, or else over each row's own time at risk.

    As in marginaleffects, the baseline hazard at the columns' `means` is taken as known.
    """
    times = eval_times({} if eval_time is None else {"eval_time": eval_time})

    def uncentred(data: Data) -> list[LinearPredictor]:
        design, incomplete = encoder.encode(data)
        return [LinearPredictor(without_intercept(design), incomplete)]

    def centred(data: Data) -> list[LinearPredictor]:
        return [*uncentred(data), LinearPredictor.constant(len(data), range(len(means)), (-means).tolist())]

    def with_baseline(data: Data) -> list[LinearPredictor]:
        score, centre = centred(data)
        log_hazards = _log_hazards(data, encoder, curves, times) + means @ coefficients.filled
        incomplete = np.asarray(np.isnan(log_hazards).any(axis=0))
        offsets = np.nan_to_num(log_hazards, neginf=LOG_OF_NO_HAZARD)
        return [
            score,
            *(evolve(centre, design=evolve(centre.design, offset=at), incomplete=incomplete) for at in offsets),
        ]

    groups = tuple(level_text(time) for time in times.tolist()) if len(times) > 1 else ()
    scales = {
        "survival": Scale(
            with_baseline, lambda eta: np.exp(-np.exp(eta[:1] + eta[1:])), groups, caveat=_KNOWN_BASELINE
        ),
        "expected": Scale(with_baseline, lambda eta: np.exp(eta[:1] + eta[1:]), groups, caveat=_KNOWN_BASELINE),
        "lp": Scale(centred, lambda eta: eta[:1] + eta[1:]),
        "risk": Scale(centred, lambda eta: np.exp(eta[:1] + eta[1:])),
    }
    return LinearModel(coefficients, scales, Scale(uncentred), link="log", ratio="hazard ratio")


def _log_hazards(data: Data, encoder: Encoder, curves: RiskCurves, eval_time: Floats) -> Floats:
    """The log of each row's cumulative baseline hazard, with a row for each time."""
    strata = new_strata(encoder, [special.encode(data) for special in encoder.specials], curves.strata)
    if len(eval_time):
        return np.array([curves.hazard.log_hazard_at(np.full(len(data), time), strata) for time in eval_time])
    if (observed := encoder.outcome(data)) is None:
        raise ArgumentError(
            "A Cox model's survival needs a time, and these rows have no outcome.",
            'Give eval_time=, or use type="lp" or "risk".',
        )
    times = times_of(as_numbers(observed))
    at_stop = curves.hazard.log_hazard_at(times.stop, strata)
    if times.start is not None:
        with np.errstate(all="ignore"):
            share_before = np.nan_to_num(np.exp(curves.hazard.log_hazard_at(times.start, strata) - at_stop))
            at_stop = at_stop + np.log1p(-share_before)
    return at_stop[None]
