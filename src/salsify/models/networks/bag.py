"""`bag_mlp`: the average of several networks."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import asdict, frozen

from salsify.core.arguments import check_count, check_number, verb
from salsify.core.random import Seed
from salsify.engines.registry import FEATURES, register_engine
from salsify.models.model import MODELS
from salsify.models.networks.specs import NetworkModel
from salsify.models.spec import ModelSpec
from salsify.nn.problem import BaggedNetwork

DEFAULT_TIMES, MAX_TIMES = 5, 1000


@frozen
class BagModel(NetworkModel):
    def pose(self, mode: str, args: Mapping[str, Any]) -> BaggedNetwork:
        times = DEFAULT_TIMES if args.get("times") is None else args["times"]
        check_count("times", times)
        check_number("times", times, 1, MAX_TIMES)
        return BaggedNetwork(**asdict(NetworkModel.pose(self, mode, args), recurse=False), times=int(times))


MODELS["bag_mlp"] = BagModel(
    "bag_mlp",
    "Bagged Neural Network",
    defaults=(("hidden_neurons", (64, 64)), ("activations", "silu"), ("optimizer", "adamw"), ("mixture", 0.0)),
    renamed=(("hidden_units", "hidden_neurons"), ("activation", "activations")),
    problem_args=("times", "activation", "dropout", "learn_rate", "batch_size", "stop_iter", "device", "verbose"),
    problem=BaggedNetwork,
)
register_engine(
    "torch",
    BaggedNetwork,
    fit="salsify.engines.torch.bag:fit_bag",
    describe="salsify.engines.torch.bag:describe_bag",
    supports=FEATURES.keys() - {"missing", "partitions"},
)


@verb
def bag_mlp(
    mode: str = "unknown",
    hidden_units: int | Sequence[int] | None = None,
    penalty: float | None = None,
    epochs: int | None = None,
    engine: str = "torch",
    seed: Seed = None,
) -> ModelSpec:
    """parsnip's bagged network, which needs no tuning.

    Each resample holds out a fifth of the rows and trains three kinds of network. The held-out rows decide when they
    stop, and each kind's share in the prediction.

    `set_engine` takes `times`, the number of resamples, which is 5. It also takes `activation`, `dropout`,
    `learn_rate`, `batch_size`, `stop_iter`, `device` and `verbose`. What you give holds for every kind.

    Args:
        mode: "regression" or "classification".
        hidden_units: The size of the hidden layer, or of each. Two layers of 64 if not given.
        penalty: Weight decay: the loss gains `penalty / 2` times the sum of the squared weights. Each kind has
            its own if not given.
        epochs: Passes over the rows. If given, no member stops early.
        engine: "torch".
        seed: Decides the whole fit. It is random if not given.
    """
    args = {name: value for name, value in locals().items() if name not in ("mode", "engine")}
    return ModelSpec.of("bag_mlp", mode, engine, args)
