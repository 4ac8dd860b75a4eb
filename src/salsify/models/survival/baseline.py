"""Predictions of any model whose hazard is a baseline times the exponential of a risk score."""

from typing import Self

from attrs import frozen

from salsify.core.arrays import Floats
from salsify.data.labels import Level
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Prediction, Request
from salsify.models.survival.outcome import required_times
from salsify.models.survival.strata import new_strata
from salsify.scoring.wide import side_by_side
from salsify.survival.curves import BaselineHazard
from salsify.survival.observations import LINEAR_PREDICTOR, SURVIVAL, TIME
from salsify.survival.partial import Hazards
from salsify.survival.risk_sets import Times


@frozen(eq=False)
class RiskCurves:
    """The baseline hazard, and the name of each of its strata if it has any."""

    hazard: BaselineHazard
    strata: tuple[Level, ...] = ()

    @classmethod
    def of(cls, hazards: Hazards, times: Times, strata: tuple[Level, ...] = ()) -> Self:
        return cls(BaselineHazard.of(hazards, float(times.stop.max())), strata)

    def predict(self, score: Floats, rows: NewRows, request: Request) -> Prediction:
        """As in censored, the linear predictor is minus the score, so that it rises with the time."""
        if request.type == "linear_pred":
            return Prediction({LINEAR_PREDICTOR: -score})
        strata = new_strata(rows.encoder, [*map(rows.special, range(len(rows.encoder.specials)))], self.strata)
        if request.type == "time":
            return Prediction({TIME: self.hazard.mean_time(score, strata)})
        eval_time = required_times(request)
        return Prediction(side_by_side(SURVIVAL, eval_time, self.hazard.survival(score, strata, eval_time)))
