"""The metric of predicted quantiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import field, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, ColumnError
from salsify.data.columns import require_numbers
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.data.weights import read_weights
from salsify.quantile.problem import PREFIX, pinball
from salsify.scoring.groups import Groups
from salsify.scoring.metric import Metric, ScoredColumns, score_frame
from salsify.scoring.observations import Observations


@frozen(eq=False)
class QuantileObservations(Observations):
    """`estimate` has a row for each of the `quantile_levels`."""

    quantile_levels: Floats = field(kw_only=True)


@frozen(eq=False, repr=False, slots=False)
class QuantileMetric(Metric):
    """Its kernel takes the truth, the predicted quantiles with a row for each level, the levels and the weights."""

    kind = "quantile"
    scores = "quantiles"

    def __call__(
        self,
        data: Frame,
        truth: str | None = None,
        estimate: str | Sequence[str] | None = None,
        *,
        na_rm: bool = True,
        case_weights: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        own: Any = estimate
        metrics = [self.with_options(options)]
        return score_frame(metrics, data, truth, own, None, caller=self.name, na_rm=na_rm, case_weights=case_weights)

    @classmethod
    def read(
        cls, metrics: Sequence[Metric], data: Frame, columns: ScoredColumns, caller: str
    ) -> tuple[Groups, Observations]:
        """The columns' names give their levels. With no `estimate`, every such column is scored."""
        if columns.probabilities is not None or columns.event_level is not None:
            raise ArgumentError(f"{caller}() scores quantiles, so it has no probabilities or event level.")
        if (groups := Groups.of(data, ())).keys is None:
            groups = Groups(as_pandas(data))
        frame, given = groups.data, columns.estimate
        if given is None:
            names = [name for name in map(str, frame.columns) if name.startswith(PREFIX)]
        else:
            names = [str(name) for name in np.atleast_1d(given)]
        levels = np.asarray(pd.to_numeric([name.removeprefix(PREFIX) for name in names], errors="coerce"), dtype=float)
        if not names or not ((levels > 0) & (levels < 1)).all():
            raise ColumnError(
                f"{caller}() needs columns that are named for their levels, such as {PREFIX}0.9.",
                "augment(new_data) adds them, for a model in the mode of quantile regression.",
            )
        truth, *estimate = (
            require_numbers(require_column(frame, name, caller=caller), role=f"For {caller}(), the column")
            for name in (columns.truth, *names)
        )
        weights = read_weights(frame, columns.case_weights, caller=caller)
        return groups, QuantileObservations(truth, np.array(estimate), weights=weights, quantile_levels=levels)

    def compute(self, observations: Observations, estimator: str) -> float:
        own = observations
        assert isinstance(own, QuantileObservations)
        return float(self.kernel(own.truth, own.estimate, own.quantile_levels, own.case_weights))


def _mean_pinball(truth: Floats, estimate: Floats, levels: Floats, weights: Floats) -> float:
    """The pinball loss, averaged over the rows and the levels. At the median it is half the mean absolute error.

    It finds the columns `.pred_quantile_<level>` by their names, unless `estimate` lists some of them.
    """
    return float(np.average(pinball(truth - estimate, levels[:, None]).mean(axis=0), weights=weights))


pinball_loss = QuantileMetric("pinball_loss", _mean_pinball, "minimize", "a value is infinite")
