"""A fitted booster. xgboost's JSON is a format that its later versions read, so the booster itself is what is kept."""

import json
from typing import Any, Self

import numpy as np
from attrs import evolve, field, frozen

from salsify.core.arrays import Array, Floats, Ints
from salsify.core.errors import counted
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.matrices import spelt_out, spelt_out_names, stacked
from salsify.engines.moments import Shift
from salsify.engines.trees.precision import LARGEST, Spacing

# xgboost refuses these characters in a column's name.
_IN_NAMES = str.maketrans({"[": "(", "]": ")", "<": "lt"})


def _trees_of(model: dict[str, Any]) -> list[dict[str, Any]]:
    return list(model["learner"]["gradient_booster"]["model"]["trees"])


@frozen(eq=False)
class ColumnCuts:
    """The booster's `cuts` of a column that it saw as stand-ins, and for each the largest real value that goes left."""

    cuts: Array
    thresholds: Floats

    def stand_ins(self, column: Floats) -> Array:
        """For each value, one that every tree sends the same way."""
        choices = np.append(np.float32(-LARGEST), self.cuts)
        return np.where(np.isnan(column), np.nan, choices[np.searchsorted(self.thresholds, column)])

    def first_right(self, cut: float) -> float:
        return float(np.nextafter(self.thresholds[np.searchsorted(self.cuts, np.float32(cut))], np.inf))


def column_cuts(booster: Any, spacings: dict[int, Spacing]) -> dict[int, ColumnCuts]:
    if not spacings:
        return {}
    trees, found = _trees_of(json.loads(booster.save_raw("json"))), {}
    columns, conditions, left = (
        np.concatenate([tree[name] for tree in trees])
        for name in ("split_indices", "split_conditions", "left_children")
    )
    for place, spacing in spacings.items():
        cuts = np.unique(conditions[(columns == place) & (left != -1)].astype(np.float32))
        found[place] = ColumnCuts(cuts, spacing.thresholds(cuts.astype(np.float64), on_cut_goes_left=False))
    return found


@frozen(eq=False)
class FittedXgboost(Learnt):
    """A booster on the numeric predictors and an indicator for each level.

    Attributes:
        booster: xgboost's object.
        n_classes: The number of classes, or 0.
        n_levels: For each predictor, its number of levels, or 0.
        sources: For each of the booster's columns, the predictor that it came from.
        modelled: Of two classes, the one whose probability the booster gives.
        recoded: The booster's columns that held stand-ins.
        target: What was applied to a numeric outcome.
    """

    booster: Any
    n_classes: int
    n_levels: tuple[int, ...]
    sources: Ints
    modelled: int = 0
    recoded: dict[int, ColumnCuts] = field(factory=dict)
    target: Shift = Shift()

    def first(self, rounds: int) -> Self:
        return evolve(self, booster=self.booster[:rounds])

    def predict(self, design: Design) -> Answer:
        columns = spelt_out(design, self.n_levels, copies=1)[0]
        for place, cuts in self.recoded.items():
            columns[place] = cuts.stand_ins(columns[place])
        values = self.booster.inplace_predict(stacked(columns, "C", np.float32)).astype(np.float64)
        if self.n_classes == 2:
            return Answer(np.stack([1 - values, values] if self.modelled else [values, 1 - values]).T)
        return Answer(values / values.sum(axis=1, keepdims=True) if self.n_classes else self.target.undo(values))

    def importance(self) -> Floats:
        """Each predictor's share of the gain of all splits."""
        gains = np.zeros(len(self.n_levels))
        for column, gain in self.booster.get_score(importance_type="total_gain").items():
            gains[self.sources[int(column.removeprefix("f"))]] += gain
        return np.asarray(gains / (gains.sum() or 1))

    def report(self) -> str:
        return f"{counted(self.booster.num_boosted_rounds(), 'round')} of boosting"

    def engine_object(self, labels: Labels) -> object:
        """Of two classes it gives the probability of the event. Its attribute "classes" names what it predicts."""
        model = json.loads(self.booster.save_raw("json"))
        is_flipped = self.n_classes == 2 and self.modelled != labels.event
        _rescale_outcome(model, Shift(1, -1) if is_flipped else self.target)
        for tree in _trees_of(model):
            for node in np.flatnonzero(np.array(tree["left_children"]) != -1):
                cut = self._users_cut(tree["split_indices"][node], tree["split_conditions"][node], labels)
                tree["split_conditions"][node] = float(np.clip(cut, -LARGEST, LARGEST))
        booster = self.booster.copy()
        with quietly():
            booster.load_model(bytearray(json.dumps(model).encode()))
        booster.feature_names = [name.translate(_IN_NAMES) for name in spelt_out_names(labels.names, labels.levels)]
        if labels.classes:
            booster.set_attr(
                classes=json.dumps([labels.classes[labels.event]] if self.n_classes == 2 else labels.classes)
            )
        return booster

    def _users_cut(self, column: int, cut: float, labels: Labels) -> float:
        if column in self.recoded:
            return self.recoded[column].first_right(cut)
        shift = labels.shifts.get(self.sources[column], Shift())
        return cut * shift.scale + shift.center


def _rescale_outcome(model: dict[str, Any], shift: Shift) -> None:
    """Undo `shift` in the base score, and its scale in the trees. `Shift(1, -1)` gives the other of two classes."""
    if shift == Shift():
        return
    sizes = model["learner"]["learner_model_param"]
    sizes["base_score"] = json.dumps(shift.undo(np.atleast_1d(json.loads(sizes["base_score"]))).tolist())
    gain_unit = shift.scale**2 if model["learner"]["objective"]["name"].endswith(("squarederror", "hubererror")) else 1
    for tree in _trees_of(model):
        is_leaf = np.array(tree["left_children"]) == -1
        tree["split_conditions"] = (np.where(is_leaf, shift.scale, 1.0) * tree["split_conditions"]).tolist()
        tree["base_weights"] = [float(weight * shift.scale) for weight in tree["base_weights"]]
        tree["loss_changes"] = [float(gain * gain_unit) for gain in tree["loss_changes"]]
