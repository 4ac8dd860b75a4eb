"""The problem that `train_nn` and `mlp` pose, and what an engine answers."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

from attrs import field, frozen

from salsify.core.arguments import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_positive,
    refuse,
)
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed, check_seed
from salsify.data.labels import Level
from salsify.nn.architecture import Activation, Architecture

History: TypeAlias = dict[str, Floats]

LOSSES = {"regression": ("mse", "mae", "huber", "poisson", "elbo"), "classification": ("cross_entropy", "elbo")}
OPTIMIZERS = {
    **{name.lower(): name for name in ("Adam", "AdamW", "Adamax", "NAdam", "RAdam", "SGD", "ASGD", "RMSprop")},
    **{name.lower(): name for name in ("Adagrad", "Adadelta", "Adafactor", "Muon", "Rprop", "LBFGS")},
}
# torch's losses that are one of ours, with no setting in the outcome's units.
_SCALE_FREE = ("MSELoss", "mse_loss", "L1Loss", "l1_loss")
MAX_EPOCHS = 10_000_000
CYCLIC_PEAK = 0.1


def _cyclic_turn(rate: float) -> float:
    """The rate at the far end of a cycle. One that starts at the usual peak or above it goes down instead."""
    return CYCLIC_PEAK if rate < CYCLIC_PEAK else rate / 10


# From the epochs done, the epochs in all and the first rate, to the rate. All but cosine are brulee's.
SCHEDULES: dict[str, Callable[[int, int, float], float]] = {
    "none": lambda done, total, rate: rate,
    "decay_time": lambda done, total, rate: rate / (1 + done),
    "decay_expo": lambda done, total, rate: rate * math.exp(-done),
    "step": lambda done, total, rate: rate * 0.5 ** (done // 5),
    "cyclic": lambda done, total, rate: rate + (_cyclic_turn(rate) - rate) * (1 - abs(done % 10 / 5 - 1)),
    "cosine": lambda done, total, rate: rate * (1 + math.cos(math.pi * done / total)) / 2,
}


@frozen
class TrainingOptions:
    """How to descend. With no `batch_size`, each step takes every row.

    With a `window`, `epochs` is only a limit: the run ends once so many epochs no longer lower the loss, or with
    `cools` once the rate has then come down to zero.
    """

    optimizer: str | Callable[..., Any]
    learn_rate: float
    epochs: int
    batch_size: int | None = None
    optimizer_args: Mapping[str, Any] = field(factory=dict, hash=False)
    rate_schedule: str | Callable[[int], float] = "none"
    stop_iter: int | None = None
    seed: Seed = None
    device: str | None = None
    verbose: bool | None = None
    window: int | None = None
    cools: bool = False

    def __attrs_post_init__(self) -> None:
        if isinstance(self.optimizer, str) and self.optimizer == "sparseadam":
            raise ArgumentError('optimizer="sparseadam" needs sparse gradients, and these are dense.', 'Use "adam".')
        if not callable(self.optimizer):
            check_choice("optimizer", self.optimizer, OPTIMIZERS)
        if not callable(self.rate_schedule):
            check_choice("rate_schedule", self.rate_schedule, SCHEDULES)
        check_positive("learn_rate", self.learn_rate)
        if not isinstance(self.optimizer_args, Mapping):
            raise refuse("optimizer_args", self.optimizer_args, "a dict")
        if "lr" in self.optimizer_args:
            raise ArgumentError("`optimizer_args` has 'lr'.", "Give it as learn_rate.")
        check_count("epochs", self.epochs)
        check_number("epochs", self.epochs, 1, MAX_EPOCHS)
        check_seed(self.seed)
        for name in ("batch_size", "stop_iter"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.verbose is not None:
            check_flag("verbose", self.verbose)

    def rate(self, epochs_done: int) -> float:
        if callable(self.rate_schedule):
            share = self.rate_schedule(epochs_done)
            check_number("what rate_schedule returns", share, 0)
            return self.learn_rate * share
        return SCHEDULES[self.rate_schedule](epochs_done, self.epochs, self.learn_rate)


@frozen
class Network:
    """A feed-forward stack of layers, to be trained on the mean loss plus glmnet's penalty on its weights.

    Attributes:
        loss: None is "elbo" for a network with a Bayesian layer, and otherwise "mse" or "cross_entropy".
        validation: The share of rows that is held out.
        mode: "regression" or "classification", or "unknown" in a spec that has none yet.
        n_classes: 0 for regression. It is set once the data is known, like `through_origin`.
        through_origin: Whether a network with no hidden layer also has no intercept.
        unset: The settings that the user left out, which an engine may choose. Each holds a value that will do.
        group_penalty: Multiplies the sum of the lengths of the weights that leave each predictor and unit.
        kl_weight: Multiplies the KL term of the ELBO.
        learns_prior: Whether Bayesian layers that were given no `prior_sigma` choose their own.
        embedded: The number of levels of each factor whose codes are among the last columns, in place of indicators.
        ramped: The columns that a first layer cuts into `n_ramps` ramps each.
        input_penalty: Multiplies the size of what that layer learns.
    """

    hidden: tuple[int, ...]
    activations: tuple[Activation, ...]
    options: TrainingOptions
    arch: Architecture = Architecture()
    loss: str | Callable[..., Any] | None = None
    penalty: float = 0.0
    mixture: float = 1.0
    dropout: float = 0.0
    validation: float = 0.0
    mode: str = "regression"
    n_classes: int = 0
    through_origin: bool = False
    unset: tuple[str, ...] = ()
    group_penalty: float = 0.0
    kl_weight: float = 1.0
    learns_prior: bool = False
    embedded: tuple[int, ...] = ()
    ramped: tuple[int, ...] = ()
    n_ramps: int = 0
    input_penalty: float = 0.0

    @property
    def classifies(self) -> bool:
        return self.mode == "classification"

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.classifies else 1

    @property
    def loss_name(self) -> str:
        return self.loss if isinstance(self.loss, str) else getattr(self.loss, "__name__", type(self.loss).__name__)

    @property
    def is_poisson(self) -> bool:
        return self.loss == "poisson" or self._is_torchs("PoissonNLLLoss", "poisson_nll_loss")

    @property
    def has_own_loss(self) -> bool:
        """Whether it is a regression whose loss may count on the outcome's units, so that the engine finds `Units`."""
        return not self.classifies and callable(self.loss) and not self._is_torchs(*_SCALE_FREE)

    @property
    def standardises_outcome(self) -> bool:
        return not (self.classifies or self.is_poisson or self.has_own_loss)

    def _is_torchs(self, *names: str) -> bool:
        return self.loss_name in names and str(getattr(self.loss, "__module__", "")).startswith("torch.nn.")


NetworkT = TypeVar("NetworkT", bound=Network)


@frozen
class BagMember(Network):
    """A predictor approaches `clip` standard deviations, and never passes them."""

    clip: float = 3.0


@frozen
class BaggedNetwork(Network):
    """A blend of networks: one of each kind for each of `times` resamples, trained without that one's held-out rows.

    The engine sets `kinds` once it has the rows.
    """

    times: int = 5
    kinds: tuple[BagMember, ...] = ()


@frozen
class Units:
    """The loss gets `center + scale * output`, which is the prediction, or with `is_log` its logarithm.

    A `bend` keeps that above zero, by a softplus that leaves numbers over a few times `bend` as they are.
    """

    center: float = 0.0
    scale: float = 1.0
    is_log: bool = False
    bend: float = 0.0


@frozen(eq=False)
class Recoding:
    """How the user's columns and outcome relate to those that a network was trained on.

    The network read `(x - center) / scale`, and its outputs are in `units`, or are the logits of `classes`.
    """

    names: tuple[str, ...]
    center: Floats
    scale: Floats
    units: Units
    classes: tuple[Level, ...]


class Outputs(Protocol):
    def __call__(self, x: Floats, draws: int) -> Floats:
        """Draws by rows by outputs: logits, or the standardised outcome. A plain network gives one draw."""


@runtime_checkable
class RestatesNative(Protocol):
    """`Outputs` that can put their library's object back on the user's columns, units and classes."""

    def restate(self, native: Any, recoding: Recoding) -> object: ...


class LayerPosterior(NamedTuple):
    """A layer's posterior: the mean of its weights, units by inputs, with the bias as a last column if it has one.

    `deviations` has a first axis more. The sum of their products over it is a covariance.
    """

    mean: Floats
    deviations: Floats
    has_bias: bool


class NetworkPosterior(Protocol):
    """What a Bayesian network's intervals come from. It speaks of standardised rows and outputs, as `Outputs` does."""

    @property
    def sigma(self) -> float:
        """The root mean square of the noise in a numeric outcome."""

    @property
    def reads_columns(self) -> bool:
        """Whether the first of its `weights` multiply the network's inputs, and the last give its outputs."""

    def mean(self, x: Floats) -> Floats:
        """The mean of the draws, as one draw."""

    def draws(self, x: Floats, count: int) -> Floats: ...

    def noise(self, x: Floats, mean: Floats) -> Floats:
        """The standard deviation of each row's noise."""

    def weights(self) -> list[LayerPosterior]: ...


Stopped: TypeAlias = Literal["epochs", "level", "no better", "interrupted"]


@frozen(eq=False)
class NetworkFit:
    """An engine's answer to a `Network`.

    Attributes:
        outputs: Runs the trained network on standardised rows.
        history: The columns of `history()`.
        epoch: The epoch whose weights were kept.
        is_bayesian: Whether its weights are random.
        noise: The standard deviation of the standardised outcome about the output, if that was learnt.
        units: What the output stands for, under a loss of the user's own.
        settings: Those that were chosen for the user, by name.
        stopped: Why the run ended.
        is_falling: Whether its loss was then still far from level.
        posterior: A Bayesian network's, where it corrects the draws of `outputs`.
        no_posterior: Why there is none, for a network whose own draws would give intervals that are too narrow.
    """

    outputs: Outputs
    history: History
    epoch: int
    n_parameters: int
    loss: str
    is_bayesian: bool = False
    noise: float | None = None
    native: object = None
    units: Units | None = None
    settings: Mapping[str, float | str] = field(factory=dict)
    stopped: Stopped = "epochs"
    is_falling: bool = False
    posterior: NetworkPosterior | None = None
    no_posterior: str | None = None
