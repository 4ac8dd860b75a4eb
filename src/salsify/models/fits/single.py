"""How a fit of a single model predicts: its encoder reads the rows, and its estimate answers."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from salsify.data.frames import Frame, as_pandas
from salsify.data.row_use import RowUse
from salsify.models.fits.importance import WithImportance
from salsify.models.fits.parts import FitParts
from salsify.models.fits.predictor import Abilities
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.xy import as_predictors, is_matrix
from salsify.models.prediction import Prediction, Request


class SingleModel(WithImportance, ABC):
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
        if with_outcome and weights is not None and model.outcome.scored_with_weights:
            needed.append(weights)
        if is_matrix(new_data):
            data = as_predictors(new_data, argument="new_data", names=encoder.predictor_columns)
        else:
            data = as_pandas(new_data, argument="new_data", only=needed)
        return NewRows(data, data.index, encoder, weights)

    def predict_rows(self, rows: NewRows, request: Request) -> Prediction:
        incomplete = rows.incomplete
        with np.errstate(all="ignore"):
            return self.extract_fit_parsnip().estimate.predict(rows, request).missing_in(incomplete)

    def own_importance(self) -> pd.DataFrame:
        model = self.extract_fit_parsnip()
        if (own := model.estimate.importance()) is not None:
            return pd.DataFrame({"Variable": list(own), "Importance": list(own.values())})
        if "coef" not in model.estimate.verbs:
            return super().own_importance()
        table = model.estimate.tidy(None, None, False, model.prepare_again)
        terms = table[table["term"] != "(Intercept)"].dropna(subset="estimate")
        has_tests = "statistic" in terms and terms["statistic"].notna().any()
        signs = np.where(terms["estimate"] > 0, "POS", "NEG")
        sizes = terms["statistic" if has_tests else "estimate"].abs()
        table = pd.DataFrame({"Variable": terms["term"], "Importance": sizes, "Sign": signs})
        # A multinomial model has a term once for each class.
        return table.sort_values("Importance", ascending=False, kind="stable").drop_duplicates("Variable")
