"""What a comparison found, in plain words."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from salsify.core.errors import counted, listing
from salsify.reports.agreement import DIGITS_TO_AGREE, Pair
from salsify.reports.causes import cause_of
from salsify.reports.coefficients import REFERENCE
from salsify.reports.contenders import changed_arguments
from salsify.reports.entries import Entry, names_of
from salsify.reports.findings import Findings
from salsify.reports.model_verdict import model_sentences
from salsify.reports.phrases import duration, number, percent
from salsify.reports.scores import summarised
from salsify.reports.trials import WHOLE
from salsify.tuning.records import figure_names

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
    camps = _camps(found)
    main, *others = camps
    lead, outsiders = main[0], [entry for camp in others for entry in camp]
    checked = [pair for pair in found.pairs if pair.second == REFERENCE]
    against = next((pair for pair in checked if pair.first == lead.label), next(iter(checked), None))
    headline = [_agreeing(found, main)] if len(main) > 1 else []
    if outsiders and not found.has_different_models:
        verb = "differs" if len(outsiders) == 1 else "differ"
        headline.append(f"{names_of(outsiders)} {verb}." if headline else f"{names_of(main + outsiders)} differ.")
    if against is not None:
        headline.append(_matching(against))
    differences = list(_to_explain([camp[0] for camp in camps]))
    details = [
        *(_agreeing(found, camp) for camp in others if len(camp) > 1),
        *(" ".join(_difference(found, *two)) for two in differences),
        *(_reference_details(found, against) if against is not None else ()),
        *_independence(found, [entry for camp in camps if len(camp) > 1 for entry in camp]),
        *_speed(found, [] if found.has_different_models else main),
        *_troubles(found, [entry for two in differences for entry in two]),
    ]
    if found.has_different_models:
        first, *rest = model_sentences(found)
        return Verdict(None, first, [*rest, *headline, *details])
    agree = not outsiders and (against is None or against.agree) if headline else None
    return Verdict(agree, " ".join(headline) or f"Only {lead.label} ran, so there is nothing to compare.", details)


def _to_explain(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Each entry, after the earlier one that is most like it. That a forest is not a lasso needs no telling."""
    for place, entry in enumerate(entries):
        if alike := [earlier for earlier in entries[:place] if earlier.spec.model.name == entry.spec.model.name]:
            yield min(alike, key=lambda earlier: bool(changed_arguments(earlier.spec, entry.spec))), entry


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
    return f"{names_of(camp)} agree to {counted(digits, 'digit')}."


def _matching(pair: Pair) -> str:
    if not pair.agree:
        return f"The reference differs from {pair.first}."
    closely = f"to {pair.digits} digits" if (pair.digits or 0) >= DIGITS_TO_AGREE else "as far as it was rounded"
    return f"The coefficients match the reference {closely}."


def _difference(found: Findings, lead: Entry, other: Entry) -> Iterator[str]:
    pair = found.pair(lead.label, other.label)
    yield f"{names_of([other])} differs from {names_of([lead])}{cause_of(found, lead, other)}"
    is_other_model = bool(changed_arguments(lead.spec, other.spec))
    if pair.apart or pair.unshared or not is_other_model:
        yield from _in_coefficients(found, pair, other.label, lead.label)
    if pair.predictions_apart:
        classes = f", and {percent(pair.same_class)} of classes are the same" if pair.same_class >= 0 else ""
        what = "Probabilities" if classes else "Predictions"
        yield (
            f"{what} are up to {number(pair.predictions.largest, 3)} apart{classes}."
            if pair.predictions.largest > 0
            else "They do not predict the same rows."
        )
    if found.n_resamples > 1 and not is_other_model and {lead.label, other.label} <= set(found.scores["engine"]):
        table = summarised(found.scores, lead.label, 0.95, found.overlap).query("engine == @other.label")
        table = table.assign(**{".metric": figure_names(table)})
        clear = table.loc[(table["conf.low"] > 0) | (table["conf.high"] < 0), [".metric", "diff"]].to_numpy()
        changes = [f"{name} is {number(abs(diff), 2)} {'higher' if diff > 0 else 'lower'}" for name, diff in clear]
        yield (
            f"Across the resamples its {listing(changes, quote=False)}."
            if changes
            else "No metric differs by more than it varies across the resamples."
        )


def _independence(found: Findings, agreeing: Sequence[Entry]) -> Iterator[str]:
    """How much the agreement of these engines proves."""
    if not agreeing:
        return
    helped: dict[str, list[Entry]] = {}
    for entry in agreeing:
        if entry.assistance:
            how = entry.assistance.get(WHOLE) or f"{next(iter(entry.assistance.values()))} on some resamples"
            helped.setdefault(how, []).append(entry)
    sentences = [
        f"{names_of(own)} {how}, so the estimates are not a wholly independent check." for how, own in helped.items()
    ]
    if any(entry.splits_with("separation") for entry in agreeing):
        sentences.append("Under separation every engine reports where salsify's solver stops, which checks nothing.")
    elif len({entry.spec.engine for entry in agreeing}) == 1:
        sentences.append("They run on one engine, so neither is an independent check.")
    elif not sentences:
        sentences.append("The estimates are independent: each engine found its own.")
    yield " ".join([*sentences, *_whose_errors(found, agreeing)])


def _whose_errors(found: Findings, agreeing: Sequence[Entry]) -> Iterator[str]:
    labels = {entry.label for entry in agreeing}
    pairs = [pair for pair in found.pairs if {pair.first, pair.second} <= labels and pair.errors.digits is not None]
    own = next((entry for entry in agreeing if entry.own_errors is not None), None)
    checks = [pair for pair in pairs if pair.independent_errors]
    if own is not None and own.own_errors is not None and checks:
        digits, method = min(pair.errors.digits or 0 for pair in checks), own.own_errors.method
        closeness = f"share {counted(digits, 'digit')} with" if digits else "differ by 10% or more from"
        shared = f"{names_of([own])} computed its own standard errors, which {closeness} salsify's"
        yield f"{shared}. It {method}, so these are left out of the agreement." if method else f"{shared}."
        if lacking := [e for e in agreeing if e.own_errors is None and e.spec.engine != "torch"]:
            yield f"Those of {names_of(lacking)} are computed by salsify."
    elif pairs:
        yield "The standard errors all come from one library, so they are not checked."


def _in_coefficients(found: Findings, pair: Pair, subject: str, other: str) -> Iterator[str]:
    if pair.apart:
        term, count = pair.apart[0], f"{counted(len(pair.apart), 'coefficient')} of {pair.n_shared:,}"
        values = [found.coefficients[label]["estimate"][term] for label in (subject, other)]
        digits = next((n for n in range(4, 17) if number(values[0], n) != number(values[1], n)), 17)
        ours, theirs = (number(value, digits) if not math.isnan(value) else "missing" for value in values)
        yield f"The gap is in {count}, and widest in {term}: {ours} against {theirs}."
    elif pair.errors_apart and pair.errors_count:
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
        margin = f"{ratio:,.{int(ratio < 10)}f} times as fast as" if ratio >= CLEARLY_FASTER else "about level with"
        time = duration(first.fit_seconds)
        yield f"{names_of([first])} is fastest{among}: it fits in {time}, {margin} {names_of([second])}."


def _troubles(found: Findings, explained: Sequence[Entry]) -> Iterator[str]:
    """What went wrong, where it has not been given as the cause of a difference."""
    for trouble, words in _TROUBLES.items():
        untold = [entry for entry in found.ran.values() if entry.status == trouble and entry not in explained]
        if untold:
            yield f"{names_of(untold)} {words}, so the estimates mean little."
        by_count: dict[int, list[Entry]] = {}
        for entry in found.ran.values():
            if entry.status != trouble and (splits := entry.splits_with(trouble) - {WHOLE}):
                by_count.setdefault(len(splits), []).append(entry)
        for count, entries in by_count.items():
            yield f"{names_of(entries)} {words} on {count:,} of {counted(found.n_resamples, 'resample')}."
    yield from (f"{names_of([entry])} could not run: {entry.reason}" for entry in found.entries if not entry.ran)
    if not found.complete:
        yield "The run was interrupted, so some resamples are missing."
