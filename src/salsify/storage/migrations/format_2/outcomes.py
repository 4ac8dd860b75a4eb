"""Each kind of outcome has a class of its own. Format 1 had one class, with a `form`."""

from salsify.storage.records import Record

_BY_FORM = {"numbers": "NumericOutcome", "classes": "ClassOutcome", "counts": "CountOutcome", "shares": "ShareOutcome"}


def _by_kind(outcome: Record) -> None:
    outcome.type = _BY_FORM[outcome.fields.pop("form")]
    if outcome.type == "NumericOutcome":
        outcome.fields = {"name": outcome.fields["name"]}


STEPS = {"Outcome": _by_kind}
