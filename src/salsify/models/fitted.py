"""The verbs of a fitted model, which a fitted workflow has too."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from salsify.core.arguments import check_choice, check_count, check_flag, check_level, check_number, refuse, verb
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError
from salsify.core.printing import Printable, Text
from salsify.data.frames import Frame, as_pandas, frame_of, like, prepend, take_rows
from salsify.data.table import Data
from salsify.engines.native import Deferred
from salsify.formula.values import as_vector
from salsify.glm.sandwich import TYPES
from salsify.models import importance
from salsify.models.estimate import Estimate
from salsify.models.inputs.source import FittedRows
from salsify.models.inputs.xy import as_predictors, is_matrix
from salsify.models.scores import as_metrics, observations_of
from salsify.partitions.lazy import lazy_on_dask
from salsify.scoring.groups import Groups
from salsify.scoring.metric import Metric, score_groups
from salsify.scoring.sets import FOR_NUMBERS, FOR_PROBABILITIES, MetricSet

if TYPE_CHECKING:
    from plotnine import ggplot

    from salsify.models.model_fit import ModelFit
    from salsify.models.spec import ModelSpec

MAX_DRAWS = 100_000
MAX_CLUSTERINGS = 4


class ModelInput(NamedTuple):
    """The columns that a model reads, the rows' labels, and their places in the new data if a recipe dropped some."""

    data: Data
    labels: "pd.Index[Any]"
    rows: Ints | None = None


class Fitted(Printable, ABC):
    """What a fitted model and a fitted workflow share."""

    __slots__ = ()

    vi = importance.vi
    vip = importance.vip

    @abstractmethod
    def extract_fit_parsnip(self) -> "ModelFit":
        """The fitted model, without a workflow's preprocessing."""

    def model_input(self, new_data: Frame, *, with_outcome: bool) -> ModelInput:
        """New data as the model takes it."""
        model = self.extract_fit_parsnip()
        if is_matrix(new_data):
            data = as_predictors(new_data, argument="new_data", names=model.encoder.predictor_columns)
            return ModelInput(data, data.index)
        trials = model.training.case_weights
        weights = [trials] if trials is not None and model.outcome.form == "shares" else []
        needed = [
            *model.encoder.predictor_columns,
            *([*model.encoder.outcome_columns, *weights] if with_outcome else ()),
        ]
        data = as_pandas(new_data, argument="new_data", only=needed)
        return ModelInput(data, data.index)

    @verb
    @lazy_on_dask
    def predict(self, new_data: Frame, type: str | None = None, level: float = 0.95, draws: int | None = None) -> Frame:
        """Predict each row, in the order and with the index given. A row with a missing predictor gets missing values.

        Args:
            new_data: A frame with the predictors, in any order.
            type: "numeric" or "class", which are the defaults, or "prob", "conf_int", "pred_int", "raw" for the
                linear predictor, or "draws" for each draw of a Bayesian network.
            level: The coverage of an interval.
            draws: How many draws of a Bayesian network's weights to use. 200 if not given.
        """
        check_level("level", level)
        model, (data, labels, _) = self.extract_fit_parsnip(), self.model_input(new_data, with_outcome=False)
        type = model.check_type(type)
        if level != 0.95 and not type.endswith("_int"):
            raise ArgumentError(f"`level` is for intervals, not for type={type!r}.", 'Add type="conf_int".')
        if draws is not None:
            check_count("draws", draws)
            check_number("draws", draws, 1, MAX_DRAWS)
            if not model.estimate.is_random:
                raise ArgumentError("`draws` is for a Bayesian network, and this model's predictions are not random.")
        columns: Mapping[str, Any] = model.prediction(data, "prob" if type == "class" else type, level, draws)
        return like(new_data, frame_of(model.classes(columns) if type == "class" else columns, labels))

    @verb
    @lazy_on_dask
    def augment(self, new_data: Frame) -> Frame:
        """The data with its predictions in front: `.pred` and `.resid`, or `.pred_class` and each probability.

        `.resid` needs the outcome, and is on the scale of the formula's left side.
        """
        model, (data, labels, rows) = self.extract_fit_parsnip(), self.model_input(new_data, with_outcome=True)
        columns: dict[str, Any]
        if model.outcome.form != "numbers":
            probabilities = model.prediction(data, "prob")
            columns = model.classes(probabilities) | probabilities
        else:
            columns = model.prediction(data, "numeric")
            if (observed := model.encoder.outcome(data)) is not None:
                columns[".resid"] = as_vector(observed) - columns[".pred"]
        original = data if is_matrix(new_data) else new_data if rows is None else take_rows(new_data, rows)
        return prepend(frame_of(columns, labels), original)

    @verb
    def metrics(self, new_data: Frame, metrics: MetricSet | Metric | None = None) -> pd.DataFrame:
        """Score the predictions of `new_data` against its outcome.

        Args:
            new_data: A frame with the predictors and the outcome.
            metrics: A metric or a `metric_set`. The default is rmse, rsq and mae, or for classes accuracy, kap,
                mn_log_loss and roc_auc.
        """
        model = self.extract_fit_parsnip()
        numeric = model.outcome.form == "numbers"
        chosen = as_metrics(
            (FOR_NUMBERS if numeric else FOR_PROBABILITIES) if metrics is None else metrics, numeric=numeric
        )
        data = self.model_input(new_data, with_outcome=True).data
        predicted = model.prediction(data, "numeric" if numeric else "prob")
        observations = observations_of(
            model.outcome, model.observed(data), predicted, data, model.training.case_weights
        )
        return score_groups(chosen, observations, Groups(), estimator=None, na_rm=True)

    @verb
    def tidy(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        conf_method: str | None = None,
        vcov: str | None = None,
        cluster: str | Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """The coefficients, with standard errors and tests. An aliased term has missing values.

        Args:
            conf_int: Whether to add `conf.low` and `conf.high`.
            conf_level: The coverage of the intervals.
            exponentiate: Whether to exponentiate the estimates and intervals, for odds or rate ratios.
            conf_method: "profile" or "wald". The default is R's: profile likelihood for a GLM.
            vcov: "HC0", "HC1", "HC2" or "HC3", for standard errors that are robust to a misspecified variance.
            cluster: The column of the training data whose values group the rows, or a list of such columns.
        """
        check_flag("conf_int", conf_int)
        check_flag("exponentiate", exponentiate)
        check_level("conf_level", conf_level)
        if conf_method is not None:
            check_choice("conf_method", conf_method, ("profile", "wald"))
        estimate, again = self._estimate_with(vcov, cluster), self.extract_fit_parsnip().prepare_again
        return estimate.tidy(conf_level if conf_int else None, conf_method, exponentiate, again)

    def _estimate_with(self, vcov: str | None, cluster: str | Sequence[str] | None) -> Estimate:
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
        return estimate.with_robust_errors(vcov, names or (), self._reread)

    def _reread(self) -> FittedRows:
        model = self.extract_fit_parsnip()
        return FittedRows(model.prepare_again(), model.training)

    @verb
    def anova(self, *larger: "Fitted", test: str | None = None) -> pd.DataFrame:
        """Test each term as it is added to those before it, or with other fits each model against the one before.

        Args:
            larger: Fits of the same family to the same rows, each holding the terms of the one before.
            test: "F" or "Chisq". The default is F where the dispersion is estimated.
        """
        for other in larger:
            if not isinstance(other, Fitted):
                raise refuse("larger", other, "a fitted model or workflow", "Pass each fit as an argument of its own.")
        others = [(other.extract_fit_parsnip().estimate, other._reread) for other in larger]
        return self.extract_fit_parsnip().estimate.anova(self._reread, others, test)

    @verb
    def drop1(self, test: str | None = None) -> pd.DataFrame:
        """Test each term by taking it out of the whole model. A term inside an interaction stays in.

        Args:
            test: "F" or "Chisq". The default is F where the dispersion is estimated.
        """
        return self.extract_fit_parsnip().estimate.drop1(self._reread, test)

    @verb
    def diagnostics(self) -> pd.DataFrame:
        """`.fitted`, `.resid`, `.hat`, `.sigma`, `.cooksd` and `.std.resid` for each row of the fit, by its label."""
        return self.extract_fit_parsnip().estimate.diagnostics(self._reread)

    @verb
    def glance(self) -> pd.DataFrame:
        """The statistics of the whole fit, in one row, as broom gives them."""
        return self.extract_fit_parsnip().estimate.glance()

    @verb
    def coef(self, epoch: int | None = None) -> "pd.Series[float]":
        """The coefficients, by term. A regression fitted by gradient descent also has them after each `epoch`."""
        return self.extract_fit_parsnip().estimate.coef(epoch)

    @verb
    def history(self) -> pd.DataFrame:
        """The `loss` after each `epoch`, from 0, with the `accuracy` for classes and their `valid_` twins."""
        return self.extract_fit_parsnip().estimate.history()

    @verb
    def autoplot(self, type: str | None = None) -> "ggplot":
        """A plotnine plot to show or add to.

        Args:
            type: "coefficients" or "diagnostics" for a regression, "path" for a penalised one, and "history" for a fit
                that ran in epochs. The default is whichever of "history", "path" and "coefficients" the fit has first.
        """
        model = self.extract_fit_parsnip()
        if type == "diagnostics":
            return model.estimate.plot_diagnostics(self._reread)
        return model.estimate.autoplot(type, model.prepare_again)

    @verb
    def vcov(self, vcov: str | None = None, cluster: str | Sequence[str] | None = None) -> pd.DataFrame:
        """The covariance matrix of the coefficients. `vcov` and `cluster` make it robust, as in `tidy`."""
        return self._estimate_with(vcov, cluster).vcov()

    @verb
    def summary(self) -> str:
        """The fit, laid out as R's `summary` does."""
        model = self.extract_fit_parsnip()
        return Text(f"{model.header()}\n\n{model.estimate.summary(model.prepare_again)}")

    @verb
    def extract_fit_engine(self) -> Any:
        """The library's own fitted object. It speaks of your columns, units and classes."""
        if (native := self.extract_fit_parsnip().native) is None:
            raise ArgumentError(
                "The fit has no object of its engine's: a saved fit keeps one only if prediction needs it.",
                "Call extract_fit_engine() before save_fit(). An engine of your own returns its object as `native`.",
            )
        return native.build() if isinstance(native, Deferred) else native

    @verb
    def extract_spec_parsnip(self) -> "ModelSpec":
        """The specification that was fitted."""
        return self.extract_fit_parsnip().spec
