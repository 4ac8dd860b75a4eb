"""Why two engines differ. A cause is given only if it was tested, and otherwise what is known to set them apart."""

import math

from salsify.core.errors import listing
from salsify.engines.problems import Boosting
from salsify.nn.problem import Network
from salsify.reports.contenders import changed_arguments, changed_settings
from salsify.reports.entries import Entry, names_of
from salsify.reports.findings import Findings
from salsify.reports.phrases import number

# One other seed is a rough measure, so chance accounts for a gap of up to this many times what that seed moved.
CHANCE_FACTOR = 2
# A seed that moves the predictions by less than this share of the gap has only changed their rounding.
NO_CHANGE = 1e-4

_HABITS = {
    (Boosting, "sklearn"): "scikit-learn cuts between up to 255 bins of a predictor, splits a factor into two sets of "
    "levels, and counts min_n in rows.",
    (Boosting, "xgboost"): "xgboost finds its bins from a sketch of the quantiles, splits off one level of a factor at "
    "a time, and counts min_n in the loss's curvature.",
    (Boosting, "lightgbm"): "LightGBM grows a tree leaf by leaf, up to 31, does not shrink a leaf by an L2 penalty, "
    "and has defaults of its own for trees, tree_depth, learn_rate and min_n.",
    (Network, "sklearn"): "scikit-learn draws a network's first weights on a scale of its own.",
}


def cause_of(found: Findings, lead: Entry, other: Entry) -> str:
    """What follows "other differs from lead"."""
    for entry, subject in ((other, "it"), (lead, names_of([lead]))):
        if entry.status == "not converged":
            return f" because {subject} has not converged."
    if changed := changed_arguments(lead.spec, other.spec):
        return f" because it is a different model: {changed}."
    if "separation" in (lead.status, other.status):
        return " because there is separation: with no optimum to reach, each engine stops in its own place."
    pair = found.pair(lead.label, other.label)
    for trouble, cause in (("not converged", "a fit has not converged"), ("separation", "there is separation")):
        troubled = lead.splits_with(trouble) | other.splits_with(trouble)
        if pair.splits_apart and pair.splits_apart <= troubled and not pair.apart:
            return f" because {cause} on some resamples. On the others they agree."
    known = _known_differences(lead, other)
    gap, chance = pair.typical_gap, max(lead.moved_by_seed, other.moved_by_seed)
    if not ((lead.was_reseeded or other.was_reseeded) and gap > 0 and math.isfinite(gap)):
        return f". {known}" if known else ", for no known cause."
    if chance < NO_CHANGE * gap:
        return f". Another seed changes neither, so chance is not the cause. {known}".rstrip()
    sizes = f"another seed moves a typical prediction by {number(chance, 2)}, and the two are {number(gap, 2)} apart"
    if gap <= CHANCE_FACTOR * chance:
        return f" by no more than a random model differs from itself: {sizes}."
    return f" by more than chance: {sizes}. {known}".rstrip()


def _known_differences(lead: Entry, other: Entry) -> str:
    ours, theirs = lead.spec, other.spec
    if ours.engine == theirs.engine:
        changed = changed_settings(ours.engine_args, theirs.engine_args)
        return f"It has {changed}." if changed else ""
    habits = [_HABITS[key] for spec in (ours, theirs) if (key := (spec.model.problem, spec.engine)) in _HABITS]
    settings = [f"{name}={value!r}" for spec in (ours, theirs) for name, value in spec.engine_args.items()]
    given = [f"They were also given {listing(settings, quote=False)}."] if settings else []
    return " ".join(["These differences are known, though none was tested here.", *habits, *given]) if habits else ""
