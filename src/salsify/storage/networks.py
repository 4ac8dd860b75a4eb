"""A torch network is stored as its weights and remade from its spec. This checks that nothing is lost on the way."""

from typing import Any

import numpy as np
import torch
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.nn.network import Net
from salsify.nn.outputs import TorchOutputs
from salsify.storage.codec import Codec
from salsify.storage.errors import StorageError, Unsavable
from salsify.storage.probes import agree, made_up_rows


def _split(outputs: TorchOutputs) -> dict[str, Any]:
    rows = made_up_rows(outputs.n_inputs)
    if not np.array_equal(evolve(outputs)(rows, 1), outputs(rows, 1), equal_nan=True):
        raise Unsavable("a layer with something that its state_dict() leaves out", "Keep that with register_buffer().")
    # Another version of torch may draw other weights from the same posterior, and that is no fault.
    expected = None if outputs.net.bayesian_layers() else outputs(rows, 1)
    return {"outputs": outputs, "version": str(torch.__version__), "rows": rows, "expected": expected}


def _join(outputs: TorchOutputs, version: str, rows: Floats, expected: Floats | None) -> Net:
    found = outputs(rows, 1)
    if expected is not None and not agree(found, expected):
        raise StorageError(
            "The network predicts differently here than when it was saved.",
            f"Hand over the layers and functions that it was trained with. It was saved with torch {version}.",
        )
    net = evolve(outputs).net.to(torch.get_default_dtype())
    for layer in net.bayesian_layers():
        layer.draws_weights = False
    return net


# It suits no value: the writer asks for it by name, in place of the module that `extract_fit_engine` gives.
NETWORK = Codec("torch.network", (), _split, _join)
