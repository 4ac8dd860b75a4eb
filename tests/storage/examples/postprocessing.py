"""Workflows with a tailor, and stacks."""

from functools import partial

import salsify as sf
from tests.storage.examples.basic import TRAINING, simulated

CALIBRATION = simulated(80, 3)


def tailored(formula, model, post):
    return sf.workflow(formula, model(), post).fit(TRAINING, CALIBRATION)


def stack():
    folds, candidates = sf.vfold_cv(TRAINING, 2, seed=1), sf.stacks()
    for name in ("x", "z"):
        results = sf.fit_resamples(sf.workflow(f"y ~ {name}", sf.linear_reg()), folds, save_pred=True)
        candidates = candidates.add_candidates(results, name)
    return candidates.blend_predictions(0.01, times=2, seed=1).fit_members()


NUMBERS = sf.tailor().adjust_numeric_calibration().adjust_numeric_range(9)
CLASSES = sf.tailor().adjust_probability_calibration

EXAMPLES = {
    "tailor_numbers": partial(
        tailored, "y ~ x", sf.linear_reg, NUMBERS.adjust_predictions_custom(**{".pred": ".pred - mean(.pred)"})
    ),
    "tailor_beta": partial(
        tailored, "two ~ x", sf.logistic_reg, CLASSES("beta").adjust_probability_threshold(0.4).adjust_equivocal_zone()
    ),
    "tailor_isotonic": partial(tailored, "two ~ x", sf.logistic_reg, CLASSES("isotonic")),
    "tailor_multinomial": partial(tailored, "three ~ x", sf.multinom_reg, CLASSES(smooth=False)),
    "stack": stack,
}
