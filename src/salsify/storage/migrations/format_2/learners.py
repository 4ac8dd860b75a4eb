"""Format 1 held scikit-learn's estimators. Format 2 holds what they learnt, as arrays."""

import math
from typing import Any

import attrs
import numpy as np

from salsify.engines.trees.precision import double_thresholds
from salsify.storage.catalogue import declaration_of
from salsify.storage.migrations.format_2.skops_data import parameters_of, read_estimator
from salsify.storage.records import Record


def _estimator(record: Record) -> Any:
    return read_estimator(record.fields["model"])


def _as_record(value: Any) -> Any:
    if not attrs.has(type(value)):
        return value
    declaration = declaration_of(type(value))
    fields = {name: _as_record(item) for name, item in attrs.asdict(value, recurse=False).items()}
    return Record(declaration.name, declaration.as_in_files(fields))


def _forest(model: Any) -> Any:
    from salsify.engines.sklearn.fitted_trees import FittedTrees

    fit = FittedTrees.of(model, parameters_of(model))
    threshold = double_thresholds(fit.trees.threshold, on_cut_goes_left=True)
    return attrs.evolve(fit, trees=attrs.evolve(fit.trees, threshold=threshold))


def _learnt(record: Record) -> None:
    """The engines' own readers take the estimator's attributes, as they do after a fit."""
    from salsify.engines.sklearn.baseline import FittedBaseline
    from salsify.engines.sklearn.fitted_boosting import FittedBoosting
    from salsify.engines.sklearn.fitted_discriminant import FittedLda, FittedQda
    from salsify.engines.sklearn.fitted_svm import FittedSvm

    model = _estimator(record.fields["model"])
    if record.type == "Trees":
        fit = _forest(model)
    elif record.type == "Machine":
        fit = FittedSvm.of(model, parameters_of(getattr(model, "estimator", model)))
    elif record.type == "Gaussians":
        fit = (FittedQda.of if hasattr(model, "rotations_") else FittedLda.of)(model, parameters_of(model))
    else:
        fit = (FittedBoosting.of if record.type == "Boosted" else FittedBaseline.of)(model, parameters_of(model))
    made = _as_record(fit)
    record.type, record.fields = made.type, made.fields


def _search(record: Record) -> None:
    index = _estimator(record.fields.pop("index"))
    record.fields |= {"rows": index._fit_X, "parameters": parameters_of(index)}


def _mode(problem: Record) -> None:
    problem.fields["mode"] = "classification" if problem.fields["n_classes"] else "regression"


def _bagged_imputation(record: Record) -> None:
    for learnt in record.fields["parameters"].values():
        if "guess" in learnt and learnt["guess"].fields["name"] == "bagged_guess":
            model = _estimator(learnt["model"])
            codes = np.asarray(getattr(model, "classes_", ()), dtype=np.intp)
            learnt |= {"model": _as_record(_forest(model)), "codes": codes}
            record.type, record.fields["table"] = "BaggedImputation", None


def _engine_object(fit: Record) -> None:
    estimate, encoder = fit.fields["estimate"], fit.fields["encoder"].fields
    if estimate.type == "LearnerEstimate":
        widths = [math.prod(len(part.fields["labels"]) for part in term) for term in encoder["parts"]]
        variables = np.repeat([term[0].fields["variable"] for term in encoder["parts"]], widths)
        estimate.fields["levels"] = tuple(encoder.get("coded", {}).get(variable, ()) for variable in variables)
        function = Record("listed", {"name": "learner_engine_object"})
        call = {"func": function, "args": (estimate,), "keywords": {}}
        fit.fields["native"] = Record("Deferred", {"build": Record("python.partial", call)})


STEPS = {
    **dict.fromkeys(("Trees", "Boosted", "Machine", "Gaussians", "Constant"), _learnt),
    "Neighbors": _mode,
    "Search": _search,
    "Replaced": _bagged_imputation,
    "ModelFit": _engine_object,
}
