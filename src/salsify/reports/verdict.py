"""What a comparison found, in plain words."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from salsify.core.errors import counted, listing
from salsify.reports.agreement import DIGITS_TO_AGREE, Pair
from salsify.reports.coefficients import REFERENCE
from salsify.reports.entries import Entry
from salsify.reports.findings import Findings
from salsify.reports.phrases import duration, number, percent
from salsify.reports.scores import summarised
from salsify.reports.trials import WHOLE

# Times closer than this are within the noise of a quiet machine.
CLEARLY_FASTER = 1.1

_TROUBLES = {
    "not converged": "did not converge",
    "separation": "met separation",
    "failed": "failed",
}


class Verdict(NamedTuple):
    """`agree` is None where there was nothing to compare with."""

    agree: bool | None
    headline: str
    details: list[str]


def verdict_of(found: Findings) -> Verdict:
    main, *others = _camps(found)
    lead, outsiders = main[0], [entry for camp in others for entry in camp]
    checked = [pair for pair in found.pairs if pair.second == REFERENCE]
    against = next((pair for pair in checked if pair.first == lead.label), next(iter(checked), None))
    headline = [_agreeing(found, main)] if len(main) > 1 else []
    if outsiders:
        verb = "differs" if len(outsiders) == 1 else "differ"
        headline.append(f"{_names(outsiders)} {verb}." if headline else f"{_names(main + outsiders)} differ.")
    if against is not None:
        headline.append(_matching(against))
    details = [
        *(_agreeing(found, camp) for camp in others if len(camp) > 1),
        *(" ".join(_difference(found, lead, camp[0])) for camp in others),
        *(_reference_details(found, against) if against is not None else ()),
        *_speed(found, main),
        *_troubles(found, outsiders, lead),
    ]
    agree = not outsiders and (against is None or against.agree) if headline else None
    return Verdict(agree, " ".join(headline) or f"Only {lead.label} ran, so there is nothing to compare.", details)


def _names(entries: Sequence[Entry]) -> str:
    """A label with a comma is quoted, so that it reads as one."""
    return listing((f'"{e.label}"' if "," in e.label else e.label for e in entries), quote=False, most=8)


def _camps(found: Findings) -> list[list[Entry]]:
    """Groups within which all agree. The first is the largest whose fits ended well."""
    camps: list[list[Entry]] = []
    for entry in found.ran.values():
        own = next((camp for camp in camps if all(found.pair(entry.label, e.label).agree for e in camp)), None)
        if own is None:
            camps.append([entry])
        else:
            own.append(entry)
    return sorted(camps, key=lambda camp: (all(entry.status != "ok" for entry in camp), -len(camp)))


def _agreeing(found: Findings, camp: Sequence[Entry]) -> str:
    digits = min(found.pair(one.label, other.label).digits or 0 for one, other in combinations(camp, 2))
    return f"{_names(camp)} agree to {counted(digits, 'digit')}."


def _matching(pair: Pair) -> str:
    if not pair.agree:
        return f"The reference differs from {pair.first}."
    closely = f"to {pair.digits} digits" if (pair.digits or 0) >= DIGITS_TO_AGREE else "as far as it was rounded"
    return f"The coefficients match the reference {closely}."


def _difference(found: Findings, lead: Entry, other: Entry) -> Iterator[str]:
    pair = found.pair(lead.label, other.label)
    yield f"{_names([other])} differs from {_names([lead])}{_cause(found, lead, other)}"
    yield from _in_coefficients(found, pair, other.label, lead.label)
    if pair.predictions_apart:
        classes = f", and {percent(pair.same_class)} of classes are the same" if pair.same_class >= 0 else ""
        what = "Probabilities" if classes else "Predictions"
        yield (
            f"{what} are up to {number(pair.predictions.largest, 3)} apart{classes}."
            if pair.predictions.largest > 0
            else "They do not predict the same rows."
        )
    if found.n_resamples > 1 and {lead.label, other.label} <= set(found.scores["engine"]):
        table = summarised(found.scores, lead.label, 0.95).query("engine == @other.label")
        clear = table.loc[(table["conf.low"] > 0) | (table["conf.high"] < 0), [".metric", "diff"]].to_numpy()
        changes = [f"{name} is {number(abs(diff), 2)} {'higher' if diff > 0 else 'lower'}" for name, diff in clear]
        yield (
            f"Across the resamples its {listing(changes, quote=False)}."
            if changes
            else "No metric differs by more than it varies across the resamples."
        )


def _cause(found: Findings, lead: Entry, other: Entry) -> str:
    for entry, subject in ((other, "it"), (lead, _names([lead]))):
        if entry.status == "not converged":
            return f" because {subject} has not converged."
    if changed := _changed_arguments(lead, other):
        return f" because it is a different model: {changed}."
    if "separation" in (lead.status, other.status):
        return " because there is separation: with no optimum to reach, each engine stops in its own place."
    if lead.is_random or other.is_random:
        return " because this is a random model: each fit draws its own random numbers, or searches in its own way."
    for trouble, cause in (("not converged", "a fit has not converged"), ("separation", "there is separation")):
        if lead.splits_with(trouble) | other.splits_with(trouble):
            return f" because {cause} on some resamples."
    return ", for no known cause."


def _changed_arguments(lead: Entry, other: Entry) -> str:
    ours, theirs = lead.spec, other.spec
    if ours.model.name != theirs.model.name:
        return f"{theirs.model.name}() against {ours.model.name}()"
    if repr(ours.pose()) == repr(theirs.pose()):
        return ""
    before, after = (
        {**spec.args, **{name: spec.engine_args.get(name) for name in spec.model.problem_args}}
        for spec in (ours, theirs)
    )
    changed = [name for name in after if name != "seed" and repr(before[name]) != repr(after[name])]
    return listing((f"{name}={after[name]!r} against {before[name]!r}" for name in changed), quote=False)


def _in_coefficients(found: Findings, pair: Pair, subject: str, other: str) -> Iterator[str]:
    if pair.apart:
        term, count = pair.apart[0], f"{counted(len(pair.apart), 'coefficient')} of {pair.n_shared:,}"
        values = [found.coefficients[label]["estimate"][term] for label in (subject, other)]
        digits = next((n for n in range(4, 17) if number(values[0], n) != number(values[1], n)), 17)
        ours, theirs = (number(value, digits) if not math.isnan(value) else "missing" for value in values)
        yield f"The gap is in {count}, and widest in {term}: {ours} against {theirs}."
    elif pair.errors_apart:
        yield f"The coefficients agree, but their standard errors are up to {number(pair.errors.largest, 3)} apart."
    for label in (subject, other):
        if alone := [term for term in pair.unshared if term in found.coefficients[label].index]:
            owner = "the reference" if label == REFERENCE else label
            yield f"Only {owner} has {listing(alone, quote=False, most=12)}."


def _reference_details(found: Findings, pair: Pair) -> Iterator[str]:
    if not pair.agree:
        sentences = list(_in_coefficients(found, pair, REFERENCE, pair.first))
        if pair.n_shared and not pair.apart and not pair.errors_apart:
            sentences.append("The terms that they share match.")
        yield " ".join(
            [f"The reference against {pair.first}:", sentences[0][0].lower() + sentences[0][1:], *sentences[1:]]
        )


def _speed(found: Findings, main: Sequence[Entry]) -> Iterator[str]:
    """A fit that stopped short has not won."""
    finished = [entry for entry in found.ran.values() if entry.status != "not converged"]
    rivals = sorted(main if len(main) > 1 else finished, key=lambda entry: entry.fit_seconds)
    if len(rivals) > 1:
        first, second = rivals[:2]
        among = " of those that agree" if len(main) > 1 and len(found.ran) > len(main) else ""
        ratio = second.fit_seconds / first.fit_seconds
        margin = f"{ratio:,.1f} times as fast as" if ratio >= CLEARLY_FASTER else "about level with"
        time = duration(first.fit_seconds)
        yield f"{_names([first])} is fastest{among}: it fits in {time}, {margin} {_names([second])}."


def _troubles(found: Findings, outsiders: Sequence[Entry], lead: Entry) -> Iterator[str]:
    """What went wrong, where it has not been given as the cause of a difference."""
    for trouble, words in _TROUBLES.items():
        untold = [entry for entry in found.ran.values() if entry.status == trouble and entry not in outsiders]
        if untold and not (outsiders and untold == [lead]):
            yield f"{_names(untold)} {words}, so the estimates mean little."
        by_count: dict[int, list[Entry]] = {}
        for entry in found.ran.values():
            if entry.status != trouble and (splits := entry.splits_with(trouble) - {WHOLE}):
                by_count.setdefault(len(splits), []).append(entry)
        for count, entries in by_count.items():
            yield f"{_names(entries)} {words} on {count:,} of {counted(found.n_resamples, 'resample')}."
    yield from (f"{_names([entry])} could not run: {entry.reason}" for entry in found.entries if not entry.ran)
    if not found.complete:
        yield "The run was interrupted, so some resamples are missing."
