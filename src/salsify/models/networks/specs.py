"""`train_nn` and `mlp`, which both pose a `Network`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import fields_dict, frozen

from salsify.core.arguments import check_choice, check_count, check_number, is_number, refuse, verb
from salsify.core.errors import ArgumentError, counted, listing
from salsify.core.random import Seed
from salsify.engines.registry import Engine
from salsify.models.inputs.training import Prepared
from salsify.models.model import MODELS, Model, Trained
from salsify.models.networks.fitting import fit_networks
from salsify.models.outcomes.numbers import check_not_negative
from salsify.models.spec import ModelSpec
from salsify.nn.architecture import Activation, Activations, Architecture, act_funs
from salsify.nn.defaults import CHOSEN
from salsify.nn.problem import LOSSES, Network, TrainingOptions

# A run of given `epochs` keeps these. Any other replaces those in `CHOSEN`, once it has the data.
_DEFAULTS: dict[str, Any] = {
    "arch": Architecture(),
    "hidden_neurons": (),
    "activations": "relu",
    "loss": None,
    "epochs": 100,
    "batch_size": 32,
    "learn_rate": 0.001,
    "optimizer": "adam",
    "penalty": 0.0,
    "mixture": 1.0,
    "dropout": 0.0,
    "validation": 0.0,
}
# With a penalty that is chosen from the data, spare units do no harm, and parsnip's five are often too few.
PENALISED_UNITS = 32
_PLAIN_ACTIVATIONS = ("relu", "tanh", "sigmoid", "linear")


@frozen
class NetworkModel(Model):
    """`defaults` are this spec's own, and `renamed` maps its arguments to those of `train_nn`."""

    name: str
    title: str
    defaults: tuple[tuple[str, Any], ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    problem_args: tuple[str, ...] = ()
    modes: tuple[str, ...] = ("unknown", "regression", "classification")
    problem: type = Network

    def pose(self, mode: str, args: Mapping[str, Any]) -> Network:
        new_names, own_names = dict(self.renamed), {new: own for own, new in self.renamed}
        given = {new_names.get(name, name): value for name, value in args.items() if value is not None}
        settings = _DEFAULTS | dict(self.defaults) | given
        if self.name == "mlp" and not given.keys() & {"hidden_neurons", "epochs"}:
            settings["hidden_neurons"] = PENALISED_UNITS
        hidden = _sizes(own_names.get("hidden_neurons", "hidden_neurons"), settings["hidden_neurons"])
        if not isinstance(settings["arch"], Architecture):
            raise refuse("arch", settings["arch"], "an nn_arch(...)")
        if settings["loss"] is not None and not callable(settings["loss"]):
            check_choice(
                "loss", settings["loss"], LOSSES.get(mode, {name for names in LOSSES.values() for name in names})
            )
        check_number("penalty", settings["penalty"], 0)
        check_number("mixture", settings["mixture"], 0, 1)
        for name in ("dropout", "validation"):
            if not (is_number(settings[name]) and 0 <= settings[name] < 1):
                raise refuse(name, settings[name], "a share from 0 to below 1")
        _refuse_unused(given, hidden, own_names)
        return Network(
            hidden,
            _activations(settings["activations"], len(hidden)),
            TrainingOptions(**{name: settings[name] for name in fields_dict(TrainingOptions) if name in settings}),
            **{name: settings[name] for name in ("arch", "loss", "penalty", "mixture", "dropout", "validation")},
            mode=mode,
            unset=tuple(name for name in CHOSEN if name not in given),
        )

    def needs(self, problem: Network) -> set[str]:
        options, activations = problem.options, problem.activations
        wanted = {
            "penalty": problem.penalty,
            "lasso": problem.penalty and problem.mixture,
            "dropout": problem.dropout,
            "architecture": problem.arch != Architecture(),
            "activations": any(each != activations[0] or each not in _PLAIN_ACTIVATIONS for each in activations),
            "loss": problem.loss not in (None, "mse", "cross_entropy"),
            "optimizer": options.optimizer not in ("adam", "sgd")
            or options.optimizer_args
            or options.rate_schedule != "none",
            "validation": problem.validation or options.stop_iter,
            "device": options.device not in (None, "cpu"),
        }
        return {feature for feature, is_wanted in wanted.items() if is_wanted}

    def train(
        self, problems: Sequence[Network], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        if any(problem.is_poisson and not problem.classifies for problem in problems):
            check_not_negative(np.asarray(prepared.design.outcome), prepared.outcome.name)
        return list(fit_networks(problems, prepared, engine, engine_args))


def _refuse_unused(given: Mapping[str, Any], hidden: tuple[int, ...], own_names: Mapping[str, str]) -> None:
    if "mixture" in given and "penalty" not in given:
        raise ArgumentError("`mixture` has no effect without a `penalty`.", "Give a penalty, or leave it out.")
    if hidden:
        return
    unused = [own_names.get(name, name) for name in ("activations", "dropout") if given.get(name)]
    if (arch := given.get("arch")) and arch.out_layer:
        unused += [name for name in ("layer", "layer_args", "forward_extract") if name in arch.given()]
    if unused:
        raise ArgumentError(
            f"The network has no hidden layer, so {listing(unused)} would have no effect.",
            f"Give {own_names.get('hidden_neurons', 'hidden_neurons')}, or leave out what only hidden layers use.",
        )


def _sizes(name: str, given: Any) -> tuple[int, ...]:
    sizes = tuple(given) if isinstance(given, list | tuple | np.ndarray) else (given,)
    for size in sizes:
        check_count(name, size)
    return tuple(map(int, sizes))


def _activations(given: Any, n_layers: int) -> tuple[Activation, ...]:
    each = (
        given.each
        if isinstance(given, Activations)
        else act_funs(*given if isinstance(given, list | tuple) else [given]).each
    )
    if len(each) not in (1, n_layers):
        raise ArgumentError(
            f"There are {len(each)} activations for {counted(n_layers, 'hidden layer')}.",
            "Give one for each, or one for all.",
        )
    return each * n_layers if len(each) == 1 else each


MODELS["train_nn"] = NetworkModel("train_nn", "Neural Network")
MODELS["mlp"] = NetworkModel(
    "mlp",
    "Multilayer Perceptron",
    defaults=(("hidden_neurons", 5), ("learn_rate", 0.01), ("mixture", 0.0)),
    renamed=(("hidden_units", "hidden_neurons"), ("activation", "activations")),
    problem_args=(
        *("batch_size", "optimizer", "optimizer_args", "rate_schedule", "mixture"),
        *("validation", "stop_iter", "device", "verbose"),
    ),
)


@verb
def train_nn(
    mode: str = "unknown",
    arch: Architecture | None = None,
    hidden_neurons: int | Sequence[int] | None = None,
    activations: Activation | Activations | None = None,
    loss: str | Callable[..., Any] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learn_rate: float | None = None,
    optimizer: str | Callable[..., Any] | None = None,
    optimizer_args: Mapping[str, Any] | None = None,
    rate_schedule: str | Callable[[int], float] | None = None,
    penalty: float | None = None,
    mixture: float | None = None,
    dropout: float | None = None,
    validation: float | None = None,
    stop_iter: int | None = None,
    seed: Seed = None,
    device: str | None = None,
    verbose: bool | None = None,
    engine: str = "torch",
) -> ModelSpec:
    """A neural network of any torch layers. Predictors, and a numeric outcome, are standardised inside.

    Args:
        mode: "regression" or "classification".
        arch: The layers, from `nn_arch`. Linear ones if not given.
        hidden_neurons: The size of each hidden layer. There is none if not given.
        activations: One name for all hidden layers, or `act_funs(...)`. "relu" if not given.
        loss: "mse", "mae", "huber", "poisson", "cross_entropy" or "elbo"; a torch loss; or a function of
            `(output, target)` or `(output, target, model)`. The default is "elbo" with a Bayesian layer, and otherwise
            "mse" or "cross_entropy". A loss of your own gets the outcome in its own units.
        epochs: Passes over the rows. If not given, training goes on until it has converged, and the batch size, the
            schedule and a guard against overfitting are chosen from the data.
        batch_size: Rows in each step. With `epochs`, 32 if not given.
        learn_rate: The optimiser's first rate. Chosen from the data if not given.
        optimizer: The lower-case name of one in `torch.optim`, or its class. "adam" if not given.
        optimizer_args: More arguments for it, such as `{"weight_decay": 0.01}`.
        rate_schedule: "cosine", "step", "cyclic", "decay_time" or "decay_expo", or a function from the epochs done to
            a multiple of `learn_rate`.
        penalty: glmnet's `lambda`, on the weights and not the biases.
        mixture: glmnet's `alpha`: the share of the penalty that is lasso. 1 if not given.
        dropout: The share of each hidden layer's units to drop in training.
        validation: The share of rows to hold out and watch.
        stop_iter: Stop after so many epochs with no better loss, and keep the best epoch's weights.
        seed: Decides the whole fit. It is random if not given.
        device: Such as "cuda". "cpu" if not given.
        verbose: Whether to show a progress bar. By default, only a long run does.
        engine: "torch", or "sklearn" for a plain perceptron.
    """
    args = {name: value for name, value in locals().items() if name not in ("mode", "engine")}
    return ModelSpec.of("train_nn", mode, engine, args)


@verb
def mlp(
    mode: str = "unknown",
    engine: str = "torch",
    hidden_units: int | Sequence[int] | None = None,
    penalty: float | None = None,
    dropout: float | None = None,
    epochs: int | None = None,
    activation: str | None = None,
    learn_rate: float | None = None,
    seed: Seed = None,
) -> ModelSpec:
    """parsnip's multilayer perceptron. `set_engine` takes `train_nn`'s other training arguments, such as `batch_size`.

    Args:
        mode: "regression" or "classification".
        engine: "torch" or "sklearn".
        hidden_units: The size of the hidden layer, or of each. 32 if not given, or 5 with `epochs`.
        penalty: Weight decay: the loss gains `penalty / 2` times the sum of the squared weights.
        dropout: The share of hidden units to drop in training.
        epochs: Passes over the rows. If not given, training goes on until it has converged, with a penalty that is
            chosen by cross-validation.
        activation: Its name. "relu" if not given.
        learn_rate: Adam's rate. Chosen from the data if not given.
        seed: Decides the whole fit. It is random if not given.
    """
    args = {name: value for name, value in locals().items() if name not in ("mode", "engine")}
    return ModelSpec.of("mlp", mode, engine, args)
