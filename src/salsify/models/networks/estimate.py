"""A trained network: its predictions, with uncertainty if it is Bayesian, and its history."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import ndtri, softmax

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, warn
from salsify.data.frames import frame_of
from salsify.models.estimate import Estimate, Reprepare
from salsify.models.inputs.dense import Standardizer, predictors_of
from salsify.models.inputs.new_rows import NewRows
from salsify.models.networks.columns import with_codes
from salsify.models.networks.draws import mixture_quantile, with_means_of
from salsify.models.networks.weights import coefficient_table, weight_table
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import class_columns
from salsify.models.prediction import Prediction, Request
from salsify.nn.problem import NetworkFit, Recoding, RestatesNative, Units

DEFAULT_DRAWS = 200
MAX_DRAWN = 1_000_000_000
_REASONS = {
    "epochs": "at the last epoch",
    "level": "when it had converged",
    "no better": "early, when the loss no longer improved",
    "interrupted": "by an interruption",
}


@frozen(eq=False, repr=False)
class NetworkEstimate(Estimate):
    """`target` standardised a numeric outcome. It is None for classes, and where the output is a log rate.

    `names` are those of the network's inputs, and `embedded` the numbers of the factor terms that it reads as codes.
    """

    verbs = ("history", "autoplot", "glance", "summary")

    outcome: Outcome
    fit: NetworkFit
    inputs: Standardizer
    target: Standardizer | None
    sizes: tuple[int, ...]
    n_rows: int
    names: tuple[str, ...] = ()
    embedded: tuple[int, ...] = ()

    @property
    def is_random(self) -> bool:
        return self.fit.is_bayesian and not self.fit.no_posterior

    @property
    def prediction_types(self) -> tuple[str, ...]:
        intervals = ("conf_int", "pred_int") if self.target else ("conf_int",)
        return (*intervals, "draws", "raw") if self.fit.is_bayesian else ("raw",)

    def engine_object(self, native: object, names: Sequence[str]) -> object:
        if not isinstance(self.fit.outputs, RestatesNative):
            return native
        return self.fit.outputs.restate(native, self._recoding(self.names or names[-self.sizes[0] :]))

    def _recoding(self, names: Sequence[str]) -> Recoding:
        units = self.fit.units or Units()
        if self.target is not None:
            units = Units(self.target.center.item(), self.target.scale.item(), bend=units.bend)
        return Recoding(tuple(names), self.inputs.center, self.inputs.scale, units, self.outcome.levels)

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        design = with_codes(predictors_of(rows.design), self.embedded)
        draws = (request.draws or DEFAULT_DRAWS) if self.fit.is_bayesian else 1
        if request.type == "draws" and (size := draws * design.n_rows * self.sizes[-1]) > MAX_DRAWN:
            raise ArgumentError(f"The draws are {size:,} numbers, past the limit of {MAX_DRAWN:,}.", "Ask for fewer.")
        if self.fit.no_posterior and request.type in ("conf_int", "pred_int"):
            raise self._no_intervals()
        if self.fit.no_posterior and request.type == "draws":
            warn(f"These draws understate the network's uncertainty, since {self.fit.no_posterior}.")
        parts = []
        for some, block in design.blocks(max(draws * self.sizes[-1] // 8, design.n_columns)):
            x = np.nan_to_num(self.inputs.apply(block.dense().T))
            offset = None if design.offset is None else design.offset[some]
            linear, noise = self._linear(x, offset, draws, request.type), None
            if request.type == "pred_int":
                noise = self._noise(x, linear.mean(axis=0)[0] - (0 if offset is None else offset))
            parts.append(self._summarise(linear, noise, request))
        return Prediction({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def _no_intervals(self) -> ArgumentError:
        return ArgumentError(
            f"This network has no intervals that can be trusted, since {self.fit.no_posterior}.",
            "For prediction intervals, use int_conformal_split().",
        )

    def _linear(self, x: Floats, offset: Floats | None, draws: int, type: str) -> Floats:
        """Draws by outputs by rows, in the loss's units."""

        def restated(outputs: Floats) -> Floats:
            linear = outputs.transpose(0, 2, 1)
            linear = linear if self.target is None else self.target.undo(linear)
            if offset is not None:
                # Of two classes, it is added to the second's logit.
                linear[:, bool(self.outcome.levels) :] += offset
            return linear

        if not len(x):
            return np.empty((draws, self.sizes[-1], 0))
        posterior, is_point = self.fit.posterior, type in ("numeric", "prob", "raw")
        if posterior is not None and self.target is not None:
            is_bent = self.fit.units is not None and self.fit.units.bend
            return restated(posterior.mean(x) if is_point and not is_bent else posterior.draws(x, draws))
        if posterior is not None and len(self.sizes) == 2:
            return restated(posterior.draws(x, draws))
        # The posterior's wider draws would flatten probabilities and inflate counts, so the trained ones set the mean.
        trained = restated(self.fit.outputs(x, draws))
        return trained if posterior is None or is_point else with_means_of(trained, restated(posterior.draws(x, draws)))

    def _noise(self, x: Floats, mean: Floats) -> Floats:
        """Each row's standard deviation, in the outcome's units."""
        posterior, target = self.fit.posterior, cast("Standardizer", self.target)
        if posterior is None:
            return np.full(len(x), (self.fit.noise or 0.0) * target.scale[0])
        return posterior.noise(x, target.apply(mean)) * target.scale

    def _summarise(self, linear: Floats, noise: Floats | None, request: Request) -> dict[str, Floats]:
        """`linear` is draws by outputs by rows."""
        if bend := self.fit.units and self.fit.units.bend:
            linear = bend * np.logaddexp(0, linear / bend)
        means = softmax(linear, axis=1) if self.outcome.levels else linear if self.target else np.exp(linear)
        tails = np.array([1 - request.level, 1 + request.level]) / 2
        match request.type:
            case "raw":
                return self._named(".pred_link", linear.mean(axis=0))
            case "draws":
                return {
                    n: c for draw, mean in enumerate(means, 1) for n, c in self._named(f".draw_{draw}", mean).items()
                }
            case "conf_int":
                lower, upper = np.quantile(means, tails, axis=0)
            case "pred_int" if noise is not None:
                lower, upper = (mixture_quantile(means, noise, tail) for tail in tails)
            case _:
                return self._named(".pred", means.mean(axis=0))
        bounds = zip(self._named(".pred_lower", lower).items(), self._named(".pred_upper", upper).items(), strict=True)
        return dict(column for pair in bounds for column in pair)

    def _named(self, name: str, rows: Floats) -> dict[str, Floats]:
        return class_columns(self.outcome, rows, f"{name}_") if self.outcome.levels else {name: rows[0]}

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        if (posterior := self.fit.posterior) is None:
            raise self._no_intervals() if self.fit.no_posterior else self.lacks("tidy")
        if conf_method is not None:
            raise ArgumentError("A network's intervals are those of its posterior.", "Leave out `conf_method`.")
        layers = posterior.weights()
        reads_columns = posterior.reads_columns
        if reads_columns and len(self.sizes) == 2:
            table = coefficient_table(layers[0], self._recoding(self.names))
        elif exponentiate:
            raise ArgumentError("`exponentiate` is for the coefficients of a network with no hidden layer.")
        else:
            table = weight_table(layers, self.names if reads_columns else ())
        if conf_level is not None:
            margin = ndtri((1 + conf_level) / 2) * table["std.error"]
            table["conf.low"], table["conf.high"] = table["estimate"] - margin, table["estimate"] + margin
        if exponentiate:
            columns = table.columns.intersection(["estimate", "conf.low", "conf.high"])
            table[columns] = np.exp(table[columns])
        return table

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        posterior = self.fit.posterior
        if posterior is None or not posterior.reads_columns or len(self.sizes) > 2 or len(self.outcome.levels) > 2:
            raise self.lacks("coef")
        if epoch is not None:
            raise ArgumentError("A network keeps the weights of one epoch only.", "Leave out `epoch`.")
        table = coefficient_table(posterior.weights()[0], self._recoding(self.names))
        return pd.Series(table["estimate"].to_numpy(), index=table["term"].to_numpy())

    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self.fit.history)

    def glance(self) -> pd.DataFrame:
        history = self.fit.history
        kept = {name: column[history["epoch"] == self.fit.epoch] for name, column in history.items()}
        sigma = {}
        if self.target is not None and (noise := self.fit.posterior.sigma if self.fit.posterior else self.fit.noise):
            sigma = {"sigma": noise * self.target.scale}
        return frame_of(kept | sigma | {"parameters": [self.fit.n_parameters], "nobs": [self.n_rows]})

    def __str__(self) -> str:
        last, row = int(self.fit.history["epoch"][-1]), self.glance().iloc[0]
        scores = ", ".join(
            f"{name} {row[name]:.4g}" for name in row.index if name not in ("epoch", "parameters", "nobs")
        )
        chosen = ", ".join(f"{name} {value}" for name, value in self.fit.settings.items())
        reason = "at the last epoch, with its loss still falling" if self.fit.is_falling else _REASONS[self.fit.stopped]
        return (
            f"{'Bayesian layers' if self.fit.is_bayesian else 'Layers'}: {' → '.join(map(str, self.sizes))}, "
            f"with {self.fit.n_parameters:,} parameters\n"
            f"Trained on {self.fit.loss} for {last:,} epochs, with {self.n_rows:,} rows\n"
            + (f"Chosen: {chosen}\n" if chosen else "")
            + f"Stopped {reason}\n"
            f"At {'the last epoch' if self.fit.epoch == last else f'epoch {self.fit.epoch:,}, the best'}: {scores}"
        )
