"""Simulated annealing: a random walk over the ranges, which accepts a worse candidate less and less often."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd
from attrs import define

from salsify.core.arguments import check_count, check_number, is_number, refuse, verb
from salsify.hyperparameters.parameters import Parameter, ParameterSet
from salsify.resampling.splits import Resamples
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import Grid, finalized
from salsify.tuning.iterating import iterate, search_from, untried
from salsify.tuning.results import TuneResults
from salsify.tuning.search import Control
from salsify.workflows.workflow import Workflow

# Enough neighbours that one is new, even where most round to a whole number that has been tried.
NEIGHBOURS = 200


@define
class Walk:
    """`current` is the candidate that the next step starts from."""

    ranges: dict[str, Parameter]
    radius: Sequence[float]
    flip: float
    cooling_coef: float
    restart: int
    rng: np.random.Generator
    current: int | None = None
    steps: int = 0
    since_best: int = 0

    def propose(self, tried: pd.DataFrame, badness: "pd.Series[float]") -> pd.DataFrame:
        self.current = self._next_start(int(tried.index[-1]), badness)
        self.steps += 1
        # A whole number with a short range has no new value nearby, so the radius grows until one is found.
        for stretch in (1, 2, 4, 8, 16):
            if len(fresh := untried(self._neighbours(tried.loc[[self.current]], stretch), tried)):
                break
        return fresh.head(1)

    def _next_start(self, last: int, badness: "pd.Series[float]") -> int:
        """A candidate that is worse by d percent at step i is accepted with probability exp(-cooling_coef * d * i)."""
        best = int(badness.index[int(badness.argmin())])
        self.since_best = 0 if last == best or self.current is None else self.since_best + 1
        if self.current is None or self.since_best % self.restart == 0:
            return best
        if last not in badness.index:
            return self.current
        with np.errstate(all="ignore"):
            percent = 100 * (badness[last] - badness[self.current]) / np.abs(badness[self.current])
            is_accepted = not percent > 0 or self.rng.random() < np.exp(-self.cooling_coef * percent * self.steps)
        return last if is_accepted else self.current

    def _neighbours(self, start: pd.DataFrame, stretch: float) -> pd.DataFrame:
        """Numbers move in a random direction, on ranges scaled to one. A choice changes with probability `flip`."""
        numeric = [id for id, each in self.ranges.items() if not each.values]
        moves = self.rng.normal(size=(len(numeric), NEIGHBOURS))
        least, most = self.radius
        moves *= stretch * self.rng.uniform(least, most, NEIGHBOURS) / np.hypot.reduce(moves, axis=0, initial=1e-300)
        columns = {}
        for id, each in self.ranges.items():
            here = start[id].iloc[0]
            if id in numeric:
                columns[id] = each.at(np.clip(each.shares([here])[0] + moves[numeric.index(id)], 0, 1))
            else:
                drawn, flips = each.at(self.rng.random(NEIGHBOURS)), self.rng.random(NEIGHBOURS) < self.flip
                columns[id] = [new if flipped else here for new, flipped in zip(drawn, flips, strict=True)]
        return pd.DataFrame(columns)


@verb
def tune_sim_anneal(
    workflow: Workflow,
    resamples: Resamples,
    iter: int = 10,
    initial: Grid | TuneResults = 1,
    metrics: MetricSet | Metric | None = None,
    param_info: ParameterSet | None = None,
    *,
    no_improve: int | None = None,
    restart: int = 8,
    radius: Sequence[float] = (0.05, 0.15),
    flip: float = 3 / 4,
    cooling_coef: float = 0.02,
    **control: Unpack[Control],
) -> TuneResults:
    """Search for the best values of the first metric by simulated annealing. The rest is as in `tune_bayes`.

    Args:
        no_improve: Stop after so many candidates that are no better. By default the search runs to the end.
        restart: Go back to the best candidate after so many that are no better.
        radius: The shortest and the longest step, as shares of the parameters' ranges.
        flip: The chance that a step draws a new value of a parameter that is not a number.
        cooling_coef: How quickly worse candidates stop being accepted.
    """
    search = search_from("tune_sim_anneal", workflow, resamples, initial, metrics, param_info, control)
    check_count("restart", restart)
    check_number("flip", flip, 0, 1)
    check_number("cooling_coef", cooling_coef, 0)
    if not (isinstance(radius, list | tuple) and len(radius) == 2 and all(is_number(r) and 0 < r < 1 for r in radius)):
        raise refuse("radius", radius, "two shares between 0 and 1, such as [0.05, 0.15]")
    ranges, rng = finalized(search.ranges, workflow, resamples).known(), np.random.default_rng(search.job.seed)
    walk = Walk(ranges, sorted(radius), flip, cooling_coef, restart, rng)
    return iterate(search, initial, walk.propose, iter, no_improve)
