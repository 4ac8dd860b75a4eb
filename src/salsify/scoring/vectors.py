"""Each metric as a function of vectors, which returns a number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from salsify.core.arguments import refuse, verb
from salsify.core.errors import DataError
from salsify.data.frames import as_column, as_pandas, frame_of
from salsify.scoring import classes, numeric, probabilities
from salsify.scoring.kinds import ClassifierMetric, NumericMetric


def _estimates(estimate: Any) -> dict[str, Any]:
    """A vector, or a column of probabilities for each class. Names are kept, since `.pred_yes` says which it is."""
    if hasattr(estimate, "columns"):
        return {str(name): column for name, column in as_pandas(estimate, argument="estimate").items()}
    if np.ndim(estimate) == 2:
        return {f"estimate[:, {place}]": column for place, column in enumerate(np.asarray(estimate).T)}
    name = getattr(estimate, "name", None)
    return {name if isinstance(name, str) and name.startswith(".pred") else "estimate": estimate}


def of_vectors(metric: NumericMetric | ClassifierMetric) -> Callable[..., float]:
    def score(truth: Any, estimate: Any, *, case_weights: Any = None, **options: Any) -> float:
        estimates = _estimates(estimate)
        if len(estimates) > 1 and metric.kind != "probability":
            raise refuse("estimate", estimate, "a vector")
        given = {**estimates, "truth": truth, **({} if case_weights is None else {"case_weights": case_weights})}
        columns = {name: as_column(values, argument=name).array for name, values in given.items()}
        for name, column in columns.items():
            if len(column) != len(columns["truth"]):
                raise DataError(f"`truth` has {len(columns['truth']):,} values, and `{name}` has {len(column):,}.")
        names: Any = list(estimates) if metric.kind == "probability" else next(iter(estimates))
        weights = None if case_weights is None else "case_weights"
        return float(metric(frame_of(columns), "truth", names, case_weights=weights, **options)[".estimate"].item())

    score.__name__ = score.__qualname__ = f"{metric.name}_vec"
    score.__doc__ = f"`{metric.name}` of vectors, as a number. They are matched by position."
    return verb(score)


accuracy_vec = of_vectors(classes.accuracy)
bal_accuracy_vec = of_vectors(classes.bal_accuracy)
detection_prevalence_vec = of_vectors(classes.detection_prevalence)
f_meas_vec = of_vectors(classes.f_meas)
j_index_vec = of_vectors(classes.j_index)
kap_vec = of_vectors(classes.kap)
mcc_vec = of_vectors(classes.mcc)
npv_vec = of_vectors(classes.npv)
ppv_vec = of_vectors(classes.ppv)
precision_vec = of_vectors(classes.precision)
recall_vec = of_vectors(classes.recall)
sens_vec = of_vectors(classes.sens)
sensitivity_vec = of_vectors(classes.sensitivity)
spec_vec = of_vectors(classes.spec)
specificity_vec = of_vectors(classes.specificity)
ccc_vec = of_vectors(numeric.ccc)
huber_loss_vec = of_vectors(numeric.huber_loss)
mae_vec = of_vectors(numeric.mae)
mape_vec = of_vectors(numeric.mape)
mase_vec = of_vectors(numeric.mase)
poisson_log_loss_vec = of_vectors(numeric.poisson_log_loss)
rmse_vec = of_vectors(numeric.rmse)
rsq_vec = of_vectors(numeric.rsq)
rsq_trad_vec = of_vectors(numeric.rsq_trad)
smape_vec = of_vectors(numeric.smape)
huber_loss_pseudo_vec = of_vectors(numeric.huber_loss_pseudo)
iic_vec = of_vectors(numeric.iic)
mpe_vec = of_vectors(numeric.mpe)
msd_vec = of_vectors(numeric.msd)
rpd_vec = of_vectors(numeric.rpd)
rpiq_vec = of_vectors(numeric.rpiq)
average_precision_vec = of_vectors(probabilities.average_precision)
brier_class_vec = of_vectors(probabilities.brier_class)
mn_log_loss_vec = of_vectors(probabilities.mn_log_loss)
pr_auc_vec = of_vectors(probabilities.pr_auc)
roc_auc_vec = of_vectors(probabilities.roc_auc)
roc_aunp_vec = of_vectors(probabilities.roc_aunp)
roc_aunu_vec = of_vectors(probabilities.roc_aunu)
gain_capture_vec = of_vectors(probabilities.gain_capture)
classification_cost_vec = of_vectors(probabilities.classification_cost)
