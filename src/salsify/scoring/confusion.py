"""The confusion matrix."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, verb
from salsify.core.printing import Printable
from salsify.data.frames import Frame
from salsify.scoring import classes
from salsify.scoring.groups import Groups
from salsify.scoring.kinds import Counts, class_metric
from salsify.scoring.metric import score_groups
from salsify.scoring.observations import Observations, read_classes
from salsify.scoring.plots import plot_confusion

if TYPE_CHECKING:
    from plotnine import ggplot


@class_metric(direction="maximize", by_class=True)
def detection_prevalence(counts: Counts) -> np.ndarray:
    """The share of rows that are predicted as events."""
    return np.asarray((counts.tp + counts.fp) / sum(counts))


@frozen(eq=False, repr=False)
class ConfusionMatrix(Printable):
    """`table` has the predictions in rows and the truth in columns. `event` is the place of the event's class."""

    table: pd.DataFrame
    event: int = 0

    @verb
    def tidy(self) -> pd.DataFrame:
        """The cells, column by column, as `cell_<row>_<column>`."""
        places = range(1, len(self.table) + 1)
        names = [f"cell_{row}_{column}" for column in places for row in places]
        return pd.DataFrame({"name": names, "value": self.table.to_numpy().ravel("F")})

    @verb
    def summary(
        self,
        prevalence: float | None = None,
        beta: float = 1,
        estimator: str | None = None,
        event_level: str | None = None,
    ) -> pd.DataFrame:
        """Every metric of predicted classes. `prevalence` is for ppv and npv, and `beta` for f_meas."""
        estimate, truth = np.indices(self.table.shape).reshape(2, -1)
        weights = self.table.to_numpy(np.float64).ravel()
        cells = Observations(truth, estimate, None, weights, tuple(self.table.columns), self.event)
        if event_level is not None:
            check_choice("event_level", event_level, ("first", "second"))
            cells = evolve(cells, event=int(event_level == "second"))
        chosen = [
            *(classes.accuracy, classes.kap, classes.sens, classes.spec),
            *(metric.with_options({"prevalence": prevalence}) for metric in (classes.ppv, classes.npv)),
            *(
                classes.mcc,
                classes.j_index,
                classes.bal_accuracy,
                detection_prevalence,
                classes.precision,
                classes.recall,
            ),
            classes.f_meas.with_options({"beta": beta}),
        ]
        return score_groups(chosen, cells, Groups(), estimator=estimator, na_rm=True)

    @verb
    def autoplot(self, type: str = "heatmap") -> "ggplot":
        """The table as a "heatmap", or as a "mosaic" whose areas are the counts."""
        check_choice("type", type, ("heatmap", "mosaic"))
        return plot_confusion(self.table, type)

    def __str__(self) -> str:
        return self.table.to_string()


@verb
def conf_mat(
    data: Frame, truth: str, estimate: str, *, case_weights: str | None = None
) -> ConfusionMatrix | pd.DataFrame:
    """Count each pair of predicted and true class, on the complete rows.

    A grouped frame gives a table of its keys, with each group's matrix in the column `conf_mat`.
    """
    groups = Groups.of(data, [truth, estimate, case_weights])
    observations = read_classes(groups.data, truth, estimate, [], case_weights, None, "conf_mat")
    matrices = [matrix_of(observations.rows(rows)) for rows in groups.rows]
    return matrices[0] if groups.keys is None else groups.keys.assign(conf_mat=pd.Series(matrices, dtype=object))


def matrix_of(observations: Observations) -> ConfusionMatrix:
    incomplete = observations.incomplete()
    counts = observations.rows(None if incomplete is None else ~incomplete).confusion()
    rows, columns = (pd.Index(observations.levels, name=name) for name in ("Prediction", "Truth"))
    table = pd.DataFrame(counts.astype(np.int64) if observations.weights is None else counts, rows, columns)
    return ConfusionMatrix(table, observations.event)
