"""A third mode, with its own outcome, prediction type, metric, special term and engine, in this one file."""

import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from numpy.testing import assert_allclose

import salsify as sf
from salsify.formula.nodes import Call
from salsify.formula.specials import Special
from salsify.formula.values import as_factor, as_numbers
from salsify.models.estimate import Estimate
from salsify.models.model import VARIANTS, Model
from salsify.models.outcomes.base import MODES, Outcome, Response
from salsify.models.prediction import Prediction
from salsify.scoring.kinds import NumericMetric
from salsify.scoring.observations import Observations

MODE = "range regression"


@frozen(eq=False, repr=False, slots=False)
class RangeMetric(NumericMetric):
    scores = "ranges"


def end_error(truth, estimate, weights):
    return np.abs(truth - estimate).mean()


END_ERROR = RangeMetric("end_error", end_error, "minimize", "")


@frozen
class RangeOutcome(Outcome):
    """`cbind(low, high)`."""

    mode = MODE
    prediction_types = ("range",)
    default_metrics = tuning_metrics = (END_ERROR,)

    @classmethod
    def read(cls, value, name, rows, model):
        ends = as_numbers(value)
        return Response(cls(name), ends if rows is None else ends[:, rows])

    def observed_columns(self, rows):
        return dict(zip(("low", "high"), as_numbers(rows.observed), strict=True))

    def observations(self, prediction, rows, options):
        return Observations(as_numbers(rows.observed), np.stack(list(prediction.columns.values())))


del MODES[MODE]


@frozen
class Ends:
    mode: str
    penalty: float


def fit_ends(design, problem):
    x = design.dense()
    return np.linalg.solve(x.T @ x + problem.penalty * np.eye(x.shape[1]), x.T @ design.outcome.T).T


@frozen(eq=False)
class EndsEstimate(Estimate):
    coefficients: np.ndarray
    shifts: dict

    def predict(self, rows, request):
        ends = rows.design.dot(self.coefficients)
        if self.shifts:
            group = as_factor(rows.special(0).values[0])
            ends = ends + group.spread([self.shifts.get(level, 0.0) for level in group.levels], np.nan)
        return Prediction({".pred_low": ends[0], ".pred_high": ends[1]})

    def __str__(self):
        return "Two lines"


@frozen
class RangeModel(Model):
    """`shift(g)` moves both ends by the mean residual of each group, and a new group not at all."""

    name: str = "linear_reg"
    title: str = "Range Regression"
    modes: tuple = (MODE,)
    problem: type = Ends
    problem_args: tuple = ()

    def pose(self, mode, args):
        return Ends(mode, args["penalty"] or 0)

    def specials(self, variable):
        is_shift = isinstance(variable, Call) and variable.function == "shift"
        return [Special(variable, variables=(variable.arguments[0][1],))] if is_shift else []

    def train(self, problems, prepared, engine, engine_args):
        design, trained = prepared.design, []
        for coefficients in engine.fit_all(design, problems, engine_args):
            residuals, shifts = pd.Series((design.outcome - design.dot(coefficients)).mean(axis=0)), {}
            for special in prepared.specials:
                shifts = residuals.groupby(np.asarray(as_factor(special.values[0]).to_pandas())).mean().to_dict()
            trained.append((EndsEstimate(coefficients, shifts), None))
        return trained


@pytest.fixture
def spec(monkeypatch):
    monkeypatch.setitem(MODES, MODE, RangeOutcome)
    monkeypatch.setitem(VARIANTS, "linear_reg, range", RangeModel())
    sf.register_engine("torch", Ends, fit=fit_ends)
    return sf.linear_reg().set_mode(MODE)


@pytest.fixture
def days():
    rng = np.random.default_rng(1)
    x, site = rng.normal(size=120), rng.choice(["a", "b"], 120)
    middle = 10 + 3 * x + 4 * (site == "b") + rng.normal(0, 0.1, 120)
    return pd.DataFrame({"low": middle - 2, "high": middle + 2, "x": x, "site": site})


def test_it_predicts_augments_and_is_scored(spec, days):
    fitted = spec.fit("cbind(low, high) ~ x + site", days)
    assert_allclose(fitted.predict(days, "range"), days[["low", "high"]], atol=0.4)
    assert list(fitted.augment(days))[:3] == [".pred_low", ".pred_high", "low"]
    assert fitted.metrics(days).set_index(".metric")[".estimate"].to_dict() == {
        "end_error": pytest.approx(0.08, abs=0.02)
    }
    assert MODE in set(sf.show_engines("linear_reg")["mode"])


def test_it_is_tuned(spec, days):
    flow = sf.workflow("cbind(low, high) ~ x + site", spec.set_args(penalty=sf.tune()))
    grid, folds = pd.DataFrame({"penalty": [0.001, 10, 100]}), sf.vfold_cv(days, v=3, repeats=2, seed=1)
    tuned = sf.tune_grid(flow, folds, grid, save_pred=True)
    assert tuned.select_best("end_error")["penalty"].item() == 0.001
    assert tuned.collect_metrics()["n"].tolist() == [6, 6, 6]
    assert_allclose(tuned.augment()[[".pred_low", ".pred_high"]], days[["low", "high"]], atol=0.4)


def test_metrics_and_types_of_other_modes_are_refused(spec, days):
    fitted = spec.fit("cbind(low, high) ~ x", days)
    with pytest.raises(sf.ArgumentError, match="predicts ranges, which 'rmse' cannot score"):
        fitted.metrics(days, sf.rmse)
    with pytest.raises(sf.ArgumentError, match="It has 'range'"):
        fitted.predict(days, "numeric")


def test_a_special_term_reaches_the_model_which_decides_what_a_new_level_means(spec, days):
    days.loc[:2, "site"] = None
    with pytest.warns(sf.MissingRowsWarning, match=r"3 rows of 120, for missing values in site \(3\)"):
        fitted = spec.fit("cbind(low, high) ~ x + shift(site)", days)
    new = pd.DataFrame({"x": 0.0, "site": ["a", "b", "elsewhere", None]})
    assert_allclose(fitted.predict(new)[".pred_low"], [8, 12, 10, np.nan], atol=0.5)


def test_a_special_term_is_refused_in_an_interaction_and_by_a_model_that_does_not_know_it(spec, days):
    with pytest.raises(sf.FormulaError, match="cannot be part of the interaction"):
        spec.fit("cbind(low, high) ~ x * shift(site)", days)
    with pytest.raises(sf.FormulaError, match="shift"):
        sf.linear_reg().fit("low ~ x + shift(site)", days)
