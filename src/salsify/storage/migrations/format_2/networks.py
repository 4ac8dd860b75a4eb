"""A network's problem names its mode. In format 1 only its count of classes told the mode."""

from salsify.storage.records import Record


def _with_mode(network: Record) -> None:
    network.fields["mode"] = "classification" if network.fields["n_classes"] else "regression"


STEPS = {"Network": _with_mode}
