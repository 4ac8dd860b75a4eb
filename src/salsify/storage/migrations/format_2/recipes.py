"""In format 1, a row step that had kept every training row was marked as having changed the outcomes."""

from salsify.storage.records import Record


def _unmark_row_step(step: Record) -> None:
    if step.fields["trained"].type == "Resampled":
        step.fields["outcomes"] = ()


STEPS = {"TrainedStep": _unmark_row_step}
