"""How a fit of a single model predicts: its encoder reads the rows, and its estimate answers."""

import inspect
from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
from attrs import evolve

from salsify.core.arguments import check_choice, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.data.frames import Frame, as_pandas
from salsify.data.row_use import RowUse
from salsify.data.table import Table
from salsify.data.weights import FrequencyWeights
from salsify.effects.averages import link_std_errors
from salsify.effects.model import LinearModel
from salsify.effects.view import FittedView, Inputs
from salsify.glm.sandwich import TYPES
from salsify.inference.forest import is_slope_or_intercept
from salsify.models.estimate import Estimate
from salsify.models.fits.effects import WithEffects
from salsify.models.fits.importance import WithImportance
from salsify.models.fits.inputs import inputs_of
from salsify.models.fits.parts import FitParts
from salsify.models.fits.predictor import Abilities
from salsify.models.fits.viewed import Cluster
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.xy import as_predictors, is_matrix
from salsify.models.prediction import Options, Prediction, Request

MAX_CLUSTERINGS = 4


class SingleModel(WithImportance, WithEffects, ABC):
    __slots__ = ()

    @abstractmethod
    def extract_fit_parsnip(self) -> FitParts:
        """The fitted model, without a workflow's preprocessing."""

    @property
    def abilities(self) -> Abilities:
        model = self.extract_fit_parsnip()
        outcome, estimate = model.outcome, model.estimate
        types = (*outcome.prediction_types, *estimate.prediction_types)
        return Abilities(model.kind.name, outcome, types, estimate.options, estimate.is_random)

    @property
    def input_columns(self) -> tuple[str, ...]:
        return self.extract_fit_parsnip().encoder.predictor_columns

    def row_use(self) -> RowUse:
        encoder = self.extract_fit_parsnip().encoder
        encoders = [encoder, *(special.encoder for special in encoder.specials)]
        return RowUse(encoder.predictor_columns, users_code=tuple(n for e in encoders for n in e.memory.functions))

    def read_rows(self, new_data: Frame, *, with_outcome: bool) -> NewRows:
        model = self.extract_fit_parsnip()
        encoder, weights = model.encoder, model.training.case_weights
        needed = [*encoder.predictor_columns, *(encoder.outcome_columns if with_outcome else ())]
        if (
            with_outcome
            and weights is not None
            and (model.outcome.scored_with_weights or isinstance(weights, FrequencyWeights))
        ):
            needed.append(weights)
        if is_matrix(new_data):
            data = as_predictors(new_data, argument="new_data", names=encoder.predictor_columns)
        else:
            data = as_pandas(new_data, argument="new_data", only=needed)
        return NewRows(data, data.index, encoder, weights)

    def predict_rows(self, rows: NewRows, request: Request) -> Prediction:
        incomplete, model = rows.incomplete, self.extract_fit_parsnip().at_penalty(request.options.get("penalty"))
        with np.errstate(all="ignore"):
            prediction = model.estimate.predict(rows, request)
            if request.std_error and ".std_error" not in prediction.columns:
                prediction = evolve(prediction, columns=prediction.columns | self._std_errors(rows, request))
            return prediction.missing_in(incomplete)

    def _std_errors(self, rows: NewRows, request: Request) -> dict[str, Floats]:
        if (linear := self.linear_model(None, None, request.options)) is None or "link" not in linear.scales:
            raise ArgumentError("`std_error` needs a linear predictor with a covariance.", "Leave it out.")
        return {".std_error": link_std_errors(linear, rows.data)}

    def read_table(self, table: Table) -> NewRows:
        """A workflow's recipe needs a frame, and a model alone reads the table as it is."""
        model = self.extract_fit_parsnip()
        return NewRows(table, table.index, model.encoder) if isinstance(self, FitParts) else super().read_table(table)

    def inputs(self) -> Inputs:
        return inputs_of(self.extract_fit_parsnip())

    def training_frame(self) -> pd.DataFrame:
        read_rows = self.inputs().read_rows
        return super().training_frame() if read_rows is None else read_rows().frame

    def linear_model(self, vcov: str | None, cluster: Cluster, options: Options) -> LinearModel | None:
        estimate = self.estimate_with(vcov, cluster)
        taken = inspect.signature(estimate.linear_model).parameters
        # An option that the linear model does not take, such as a survival curve's times, is one of predict().
        if not taken.keys() >= options.keys():
            return super().linear_model(vcov, cluster, options)
        return estimate.linear_model(self.extract_fit_parsnip().encoder, **options)

    def view_of(self, linear: LinearModel | None, options: Options) -> FittedView:
        view = super().view_of(linear, options)
        if linear is None or linear.columns is None:
            return view
        read = self.extract_fit_parsnip().encoder.predictor_columns
        return evolve(view, groups=frozenset(read).difference(linear.columns))

    def estimate_with(self, vcov: str | None, cluster: Cluster) -> Estimate:
        """The estimate, with a robust covariance if one is asked for."""
        estimate = self.extract_fit_parsnip().estimate
        if vcov is None and cluster is None:
            return estimate
        if vcov is not None:
            check_choice("vcov", vcov, TYPES)
        names = [cluster] if isinstance(cluster, str) else cluster
        if names is not None and not (
            isinstance(names, list | tuple)
            and 0 < len(names) <= MAX_CLUSTERINGS
            and all(isinstance(n, str) for n in names)
        ):
            raise refuse("cluster", cluster, f"the name of a column, or a list of up to {MAX_CLUSTERINGS} names")
        return estimate.with_robust_errors(vcov, names or (), self.extract_fit_parsnip().reread)

    def own_importance(self) -> pd.DataFrame:
        return self._importance_of(self.extract_fit_parsnip())

    def importance_at(self, penalty: float) -> pd.DataFrame:
        model = self.extract_fit_parsnip()
        if "penalty" not in model.estimate.tidy_options:
            return super().importance_at(penalty)
        return self._importance_of(model.at_penalty(penalty))

    def _importance_of(self, model: FitParts) -> pd.DataFrame:
        if (own := model.estimate.importance()) is not None:
            return pd.DataFrame({"Variable": list(own), "Importance": list(own.values())})
        if "coef" not in model.estimate.verbs:
            return super().own_importance()
        table = model.estimate.tidy(None, None, False, model.prepare_again)
        table = table[is_slope_or_intercept(table)]
        terms = table[table["term"] != "(Intercept)"].dropna(subset="estimate")
        has_tests = "statistic" in terms and terms["statistic"].notna().any()
        signs = np.where(terms["estimate"] > 0, "POS", "NEG")
        sizes = terms["statistic" if has_tests else "estimate"].abs()
        table = pd.DataFrame({"Variable": terms["term"], "Importance": sizes, "Sign": signs})
        # A multinomial model has a term once for each class.
        return table.sort_values("Importance", ascending=False, kind="stable").drop_duplicates("Variable")
