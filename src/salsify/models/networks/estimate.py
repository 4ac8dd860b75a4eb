"""A trained network: its predictions, with uncertainty if it is Bayesian, and its history."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import ndtr, ndtri, softmax

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.data.frames import frame_of
from salsify.models.estimate import Estimate
from salsify.models.inputs.dense import Standardizer, predictors_of
from salsify.models.inputs.new_rows import NewRows
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import class_columns
from salsify.models.prediction import Prediction, Request
from salsify.nn.problem import NetworkFit, Recoding, RestatesNative, Units

DEFAULT_DRAWS = 200
MAX_DRAWN = 1_000_000_000


@frozen(eq=False, repr=False)
class NetworkEstimate(Estimate):
    """`target` standardised a numeric outcome. It is None for classes, and where the output is a log rate."""

    verbs = ("history", "autoplot", "glance", "summary")

    outcome: Outcome
    fit: NetworkFit
    inputs: Standardizer
    target: Standardizer | None
    sizes: tuple[int, ...]
    n_rows: int

    @property
    def is_random(self) -> bool:
        return self.fit.is_bayesian

    @property
    def prediction_types(self) -> tuple[str, ...]:
        intervals = ("conf_int", "pred_int") if self.target else ("conf_int",)
        return (*intervals, "draws", "raw") if self.fit.is_bayesian else ("raw",)

    def engine_object(self, native: object, names: Sequence[str]) -> object:
        if not isinstance(self.fit.outputs, RestatesNative):
            return native
        units = self.fit.units or Units()
        if self.target is not None:
            units = Units(self.target.center.item(), self.target.scale.item(), bend=units.bend)
        predictors = tuple(names[-self.sizes[0] :])
        recoding = Recoding(predictors, self.inputs.center, self.inputs.scale, units, self.outcome.levels)
        return self.fit.outputs.restate(native, recoding)

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        design = rows.design
        draws = (request.draws or DEFAULT_DRAWS) if self.fit.is_bayesian else 1
        if request.type == "draws" and (size := draws * design.n_rows * self.sizes[-1]) > MAX_DRAWN:
            raise ArgumentError(f"The draws are {size:,} numbers, past the limit of {MAX_DRAWN:,}.", "Ask for fewer.")
        parts = []
        for _, block in predictors_of(design).blocks(max(draws * self.sizes[-1] // 8, design.n_columns)):
            x = np.nan_to_num(self.inputs.apply(block.dense().T))
            outputs = self.fit.outputs(x, draws) if len(x) else np.empty((draws, 0, self.sizes[-1]))
            parts.append(self._summarise(outputs.transpose(0, 2, 1), request))
        return Prediction({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def _summarise(self, outputs: Floats, request: Request) -> dict[str, Floats]:
        """`outputs` is draws by outputs by rows."""
        linear = outputs if self.target is None else self.target.undo(outputs)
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
            case "pred_int":
                noise = (self.fit.noise or 0.0) * self.target.scale[0]  # type: ignore[union-attr]
                lower, upper = (_mixture_quantile(means, noise, tail) for tail in tails)
            case _:
                return self._named(".pred", means.mean(axis=0))
        bounds = zip(self._named(".pred_lower", lower).items(), self._named(".pred_upper", upper).items(), strict=True)
        return dict(column for pair in bounds for column in pair)

    def _named(self, name: str, rows: Floats) -> dict[str, Floats]:
        return class_columns(self.outcome, rows, f"{name}_") if self.outcome.levels else {name: rows[0]}

    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self.fit.history)

    def glance(self) -> pd.DataFrame:
        history = self.fit.history
        kept = {name: column[history["epoch"] == self.fit.epoch] for name, column in history.items()}
        sigma = {} if self.target is None or self.fit.noise is None else {"sigma": self.fit.noise * self.target.scale}
        return frame_of(kept | sigma | {"parameters": [self.fit.n_parameters], "nobs": [self.n_rows]})

    def __str__(self) -> str:
        last, row = int(self.fit.history["epoch"][-1]), self.glance().iloc[0]
        scores = ", ".join(
            f"{name} {row[name]:.4g}" for name in row.index if name not in ("epoch", "parameters", "nobs")
        )
        return (
            f"{'Bayesian layers' if self.fit.is_bayesian else 'Layers'}: {' → '.join(map(str, self.sizes))}, "
            f"with {self.fit.n_parameters:,} parameters\n"
            f"Trained on {self.fit.loss} for {last:,} epochs, with {self.n_rows:,} rows\n"
            f"At {'the last epoch' if self.fit.epoch == last else f'epoch {self.fit.epoch:,}, the best'}: {scores}"
        )


def _mixture_quantile(means: Floats, sigma: float, share: float) -> Floats:
    """The quantile of an even mixture of normals, one about each draw. It needs no random numbers of its own."""
    if not sigma:
        return np.asarray(np.quantile(means, share, axis=0))
    low, high = means.min(axis=0) + sigma * ndtri(share), means.max(axis=0) + sigma * ndtri(share)
    guess = np.clip(means.mean(axis=0) + np.sqrt(means.var(axis=0) + sigma**2) * ndtri(share), low, high)
    for _ in range(100):
        z = (guess - means) / sigma
        excess, density = ndtr(z).mean(axis=0) - share, np.exp(-(z**2) / 2).mean(axis=0) / (sigma * np.sqrt(2 * np.pi))
        if np.all(np.abs(excess) < 1e-12):
            break
        low, high = np.where(excess < 0, guess, low), np.where(excess < 0, high, guess)
        # Newton's step where it stays in the bracket, and bisection where it does not.
        newton = guess - excess / density
        guess = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return np.asarray(guess)
