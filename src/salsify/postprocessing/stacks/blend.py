"""A blend: the members' weights, and choosing its penalty on bootstrap samples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.adjustments.columns import PredictionColumns, beside
from salsify.core.arrays import Floats
from salsify.core.plots import PALETTE, colours, labels, themed
from salsify.core.random import Seed
from salsify.models.outcomes.base import Outcome
from salsify.models.prediction import Prediction
from salsify.postprocessing.stacks.solver import blend_mean, solve_blends
from salsify.resampling.random import bootstraps
from salsify.scoring.metric import Metric, measured
from salsify.scoring.observations import Observations
from salsify.tuning.records import Note, Score, noting, over_resamples, scores_frame
from salsify.tuning.reporting import report
from salsify.tuning.selection import badness

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False)
class Blend:
    """A regression on the members' predictions.

    Attributes:
        terms: The `member` and the `column` of its prediction that each coefficient after the intercept is for.
        coef: A row for numbers or for the second of two classes, or one for each of more.
        tuning: The metrics of each penalty and mixture that was tried, with the mean number of `members`.
    """

    outcome: Outcome
    terms: pd.DataFrame
    coef: Floats
    penalty: float
    mixture: float
    tuning: pd.DataFrame

    @classmethod
    def tuned(
        cls,
        outcome: Outcome,
        terms: pd.DataFrame,
        x: Floats,
        observations: Observations,
        nets: Sequence[tuple[float, float]],
        metrics: Sequence[Metric],
        times: int,
        non_negative: bool,
        seed: Seed,
    ) -> Self:
        """`x` has a row for each term. Of the nets, each a penalty and a mixture, the first metric picks one."""
        truth, n_levels = observations.truth, len(outcome.levels)
        y = np.equal.outer(range(int(n_levels == 2), n_levels), truth) if n_levels else truth[None]

        def solve(counts: Floats, some: Sequence[tuple[float, float]]) -> list[Floats]:
            rows = counts > 0
            own_x, own_y = x[:, rows], y[:, rows].astype(np.float64)
            return solve_blends(own_x, own_y, counts[rows], some, has_classes=n_levels > 0, non_negative=non_negative)

        scores, notes, sizes = list[Score](), list[Note](), list[list[int]]()
        for number, split in enumerate(bootstraps(pd.DataFrame({"truth": truth}), times, seed=seed)):
            with noting(notes, number, (), "blend"):
                coefs = solve(np.bincount(split.analysis_rows, minlength=len(truth)).astype(np.float64), nets)
                held_x, held_out = x[:, split.assessment_rows], observations.rows(split.assessment_rows)
                parts = [beside(held_out, _predict(outcome, coef, held_x)) for coef in coefs]
                scores += [Score(number, place, measure) for place, measure in measured(metrics, parts)]
                sizes.append([len(set(terms["member"].to_numpy()[coef[:, 1:].any(axis=0)])) for coef in coefs])
        report(notes, succeeded=bool(scores), complete=True)
        tuning = _summary(scores, nets, np.mean(sizes, axis=0))
        first = tuning[tuning[".metric"] == metrics[0].name]
        penalty, mixture = nets[int(np.argmin(badness(first["mean"], metrics[0]).fillna(np.inf)))]
        (coef,) = solve(np.ones(len(truth)), [(penalty, mixture)])
        used = np.asarray(coef[:, 1:].any(axis=0))
        return cls(
            outcome, terms.loc[used].reset_index(drop=True), coef[:, np.append(True, used)], penalty, mixture, tuning
        )

    @property
    def members(self) -> list[str]:
        return list(dict.fromkeys(self.terms["member"]))

    def predict(self, x: Floats) -> Prediction:
        return _predict(self.outcome, self.coef, x)

    def weights(self) -> pd.DataFrame:
        """The weights that are not zero, the largest first. Past two classes, each is for the log odds of a `class`."""
        outputs, places = np.nonzero(self.coef[:, 1:])
        table = self.terms.iloc[places].assign(weight=self.coef[:, 1:][outputs, places])
        if len(self.coef) > 1:
            table.insert(2, "class", np.take(self.outcome.labels, outputs))
        else:
            table = table.drop(columns="column")
        return table.sort_values("weight", key=np.abs, ascending=False, kind="stable", ignore_index=True)

    def plot_weights(self, n: int) -> "ggplot":
        import plotnine as p9

        table = self.weights().head(n)[::-1]
        names = table["member"]
        if "class" in table:
            names = names + " " + table["column"] + " for " + table["class"]
        plot = p9.ggplot(table.assign(name=labels(names, 60)), p9.aes("name", "weight"))
        plot += [p9.geom_col(fill=PALETTE[0], width=0.7), p9.coord_flip(), p9.labs(x="")]
        return themed(plot, height=1.2 + 0.3 * len(table))

    def plot_tuning(self, against: str) -> "ggplot":
        """The metrics against "penalty", with the number of members as one more, or against "members"."""
        import plotnine as p9

        table = self.tuning.dropna(subset="mean")
        if against == "penalty":
            sizes = self.tuning.drop_duplicates(["penalty", "mixture"])
            table = pd.concat([table, sizes.assign(mean=sizes["members"]).assign(**{".metric": "members"})])
        table = table.assign(metric=labels(table[".metric"]), mixture=labels(table["mixture"]))
        plot = p9.ggplot(table, p9.aes(against, "mean", color="mixture")) + p9.geom_point()
        plot += [colours(table["mixture"].nunique()), p9.facet_wrap("metric", ncol=1, scales="free_y")]
        if against == "penalty":
            plot += p9.geom_vline(xintercept=self.penalty, linetype="dotted", color="grey")
            plot += [p9.geom_line()] if table["penalty"].nunique() > 1 else []
            plot += [p9.scale_x_log10()] if table["penalty"].min() > 0 else []
        plot += p9.labs(y="mean over the bootstrap samples")
        return themed(plot, height=1.5 + 1.4 * table["metric"].nunique(), legend=table["mixture"].cat.categories)


def _predict(outcome: Outcome, coef: Floats, x: Floats) -> Prediction:
    means = blend_mean(coef[:, :1] + coef[:, 1:] @ x, bool(outcome.levels))
    return Prediction(dict(zip(PredictionColumns.of_model(outcome).values, means, strict=True)))


def _summary(scores: Sequence[Score], nets: Sequence[tuple[float, float]], sizes: Floats) -> pd.DataFrame:
    table = over_resamples(scores_frame(scores), ["candidate", ".metric", ".estimator"])
    places = table.pop("candidate").to_numpy()
    return (
        pd.DataFrame(np.array(nets)[places], columns=["penalty", "mixture"]).join(table).assign(members=sizes[places])
    )
