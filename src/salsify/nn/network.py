"""Building the torch module that a `Network` describes."""

import copy
import inspect
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from salsify.core.errors import ArgumentError, TrainingError
from salsify.nn.architecture import ACTIVATIONS, Activation, Architecture, Transform
from salsify.nn.bayes import BayesLinear
from salsify.nn.layers import Average, BayesEmbedding, LevelEmbedding
from salsify.nn.problem import BaggedNetwork, BagMember, Network, Recoding, Units
from salsify.nn.ramps import InputBending, InputScaling
from salsify.nn.runtime import explained

MAX_WEIGHTS = 1_000_000_000
# A count that no usual layer's size equals, so that a transposed output is noticed.
PROBE_ROWS = 7

# PReLU has parameters and RReLU has noise. The other activations treat each number on its own.
_OURS = {BayesLinear, BayesEmbedding, LevelEmbedding, InputBending, InputScaling}
_STACKABLE = {nn.Linear, nn.Dropout, *_OURS, *(getattr(nn, name) for name in ACTIVATIONS.values())} - {
    nn.PReLU,
    nn.RReLU,
}
_CHANNELS_FIRST = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)


class Apply(nn.Module):
    """A function as a layer."""

    def __init__(self, function: Transform) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Any) -> Any:
        return self.function(x)

    def extra_repr(self) -> str:
        return getattr(self.function, "__name__", "")


class Net(nn.Sequential):
    """The layers in order. They take standardised predictors, and give logits or the standardised outcome.

    With a `recoding`, as from `extract_fit_engine`, the whole takes the columns `recoding.names` as they are, and gives
    what `predict(type="raw")` does. A slice of it has no recoding.
    """

    recoding: Recoding | None = None

    def forward(self, input: Tensor) -> Tensor:
        layers: Callable[[Tensor], Tensor] = super().forward
        if (recoding := self.recoding) is None:
            return layers(input)
        # In float64, since a column such as a time can be large beside its spread.
        center, scale = (torch.tensor(each, device=input.device) for each in (recoding.center, recoding.scale))
        output = layers(((input - center) / scale).to(next(self.parameters()).dtype))
        return in_units(output.to(torch.promote_types(input.dtype, output.dtype)), recoding.units)

    @property
    def bending(self) -> InputBending | None:
        """The layer that bends the predictors, which comes before the declared ones."""
        first = next(iter(self), None)
        return first if isinstance(first, InputBending) else None

    def bayesian_layers(self) -> list[BayesLinear]:
        return [module for module in self.modules() if isinstance(module, BayesLinear)]

    def kl(self) -> Tensor:
        """The Kullback-Leibler divergence from the prior, summed over the Bayesian layers."""
        return sum((layer.kl() for layer in self.bayesian_layers()), torch.zeros(()))

    def weights(self) -> list[Tensor]:
        """What a penalty shrinks: not the biases, a Bayesian layer's spreads, or bends, which have their own."""
        matrices = (each for name, each in self.named_parameters() if each.ndim > 1 and not name.endswith("log_sigma"))
        return [each for each in matrices if self.bending is None or each is not self.bending.heights]

    @property
    def is_stock(self) -> bool:
        """Whether it runs none of the user's code."""
        return all(
            type(m).__module__.startswith("torch.nn") or type(m) in (Net, Average, *_OURS) for m in self.modules()
        )

    @property
    def can_stack(self) -> bool:
        """Whether all its layers are known to work with a first axis of networks."""
        layers_can = all(type(layer) in _STACKABLE and is_untouched(layer) for layer in self)
        return layers_can and all(parameter.requires_grad for parameter in self.parameters())


def in_units(output: Tensor, units: Units | None, offset: Tensor | None = None) -> Tensor:
    if units is not None and not units.is_log:
        output = output * units.scale + units.center
    if offset is not None:
        output = output + offset
    return functional.softplus(output, beta=1 / units.bend) if units is not None and units.bend else output


def is_untouched(module: nn.Module) -> bool:
    """Whether the user has hooked no code of their own on to it, on to its parameters, or on to every module.

    torch lists hooks only under private names. If one of those is gone, there may be hooks.
    """
    kinds = ("forward_hooks", "forward_pre_hooks", "backward_hooks", "backward_pre_hooks")
    lists: list[tuple[object, str]] = [(module, f"_{kind}") for kind in kinds] + [
        (nn.modules.module, f"_global_{kind}") for kind in kinds
    ]
    lists += [(parameter, "_backward_hooks") for parameter in module.parameters()]
    return "forward" not in vars(module) and not any(getattr(owner, name, True) for owner, name in lists)


class _Builder:
    """Adds layers one by one and runs a few rows through each, to learn sizes and to name the layer that fails."""

    def __init__(self, arch: Architecture, rows: Tensor) -> None:
        self.arch = arch
        self.net = Net()
        self.result: Any = rows

    def add(self, module: nn.Module, what: str) -> None:
        shape = tuple(self.result.shape) if isinstance(self.result, Tensor) else "a tuple"
        with (
            explained(f"On input of shape {shape}, {what}", "Check the sizes and transforms in nn_arch()."),
            torch.no_grad(),
        ):
            self.result = module.eval()(self.result)
        self.net.append(module)

    def transform(self, name: str) -> None:
        if (function := getattr(self.arch, name)) is not None:
            self.add(_as_module(function), name)
        if not isinstance(self.result, Tensor):
            raise ArgumentError(
                f"A layer or a transform returned a {type(self.result).__name__}, where a tensor is needed.",
                "For a recurrent layer, give nn_arch() forward_extract=lambda result: result[0].",
            )

    def layer(
        self, make: Callable[..., Any], number: int, sizes: tuple[int, int], is_output: bool, **args: Any
    ) -> None:
        what = f"layer {number} ({getattr(make, '__name__', 'yours')})"
        with explained(f"Making {what}", "Check layer_args and layer_arg_fn in nn_arch()."):
            if self.arch.layer_arg_fn is None:
                is_conv = isinstance(make, type) and issubclass(make, _CHANNELS_FIRST)
                module = make(self.result.shape[1 if is_conv else -1], sizes[1], **args)
            else:
                module = _construct(make, sizes, self.arch.layer_arg_fn(number, *sizes, is_output), args)
        if not isinstance(module, nn.Module):
            raise ArgumentError(f"Making {what} gave a {type(module).__name__}, not a torch.nn.Module.")
        self.add(module, what)


def _construct(make: Callable[..., Any], sizes: tuple[int, int], own: Any, shared: Mapping[str, Any]) -> Any:
    if not isinstance(own, Mapping):
        return make(*own, **shared)
    try:
        return make(*sizes, **{**shared, **own})
    except TypeError as error:
        if "multiple values" not in str(error):
            raise
    return make(**{**shared, **own})


def _as_module(given: Activation) -> nn.Module:
    if isinstance(given, str):
        given = getattr(nn, ACTIVATIONS[given])
    if isinstance(given, type) and issubclass(given, nn.Module):
        return given()
    # A copy, so that training leaves the user's module, and so the spec, as they were.
    return copy.deepcopy(given) if isinstance(given, nn.Module) else Apply(given)


def build(problem: Network, x: Tensor) -> Net:
    """The untrained network for these rows, checked on a few of them."""
    if not isinstance(problem, BaggedNetwork):
        return _build_one(problem, x)
    members = [_build_one(kind, x) for kind in problem.kinds for _ in range(problem.times)]
    return Net(Average(members, classifies=problem.classifies))


def _build_one(problem: Network, x: Tensor) -> Net:
    rows = x[torch.arange(PROBE_ROWS) % len(x)]
    arch, sizes = problem.arch, [rows.shape[1], *problem.hidden, problem.n_outputs]
    if (count := sum(a * b for a, b in pairwise(sizes))) > MAX_WEIGHTS:
        raise ArgumentError(
            f"The network has {count:,} weights, past the limit of {MAX_WEIGHTS:,}.", "Use fewer units."
        )
    builder, layer, args = _Builder(arch, rows), arch.layer or nn.Linear, dict(arch.layer_args or {})
    if problem.ramped and not isinstance(problem, BagMember):
        builder.add(InputBending(x, problem.ramped, problem.n_ramps), "bending the predictors")
    if problem.embedded:
        embedding = BayesEmbedding if layer is BayesLinear else LevelEmbedding
        builder.add(embedding(problem.embedded), "the embedding of levels")
    if isinstance(problem, BagMember):
        scaling = InputScaling(x, problem.ramped, problem.n_ramps, builder.result.shape[1], problem.clip)
        builder.add(scaling, "scaling the predictors")
    builder.transform("input_transform")
    for number, activation in enumerate(problem.activations, start=1):
        builder.layer(layer, number, (sizes[number - 1], sizes[number]), False, **args)
        builder.transform("forward_extract")
        with explained(f"Making activation {number}", "Give act_funs() a module that is already made."):
            builder.add(_as_module(activation), f"activation {number}")
        if problem.dropout:
            builder.add(nn.Dropout(problem.dropout), "dropout")
    builder.transform("before_output_transform")
    make, args = (layer, args) if arch.out_layer is None else (arch.out_layer, {})
    if problem.through_origin:
        if "bias" not in inspect.signature(make).parameters:
            raise ArgumentError("The formula has no intercept, and the output layer takes no `bias` to turn off.")
        args["bias"] = False
    builder.layer(make, len(sizes) - 1, (sizes[-2], sizes[-1]), True, **args)
    if arch.out_layer is None:
        builder.transform("forward_extract")
    builder.transform("after_output_transform")
    if sizes[-1] == 1 and builder.result.shape == (len(rows),):
        builder.add(nn.Unflatten(0, (-1, 1)), "the output")
    check_shape(builder.result, len(rows), sizes[-1])
    return builder.net


def check_shape(output: Tensor, n_rows: int, n_outputs: int) -> None:
    if output.shape != (n_rows, n_outputs):
        raise TrainingError(
            f"For {n_rows} rows the network's output has shape {tuple(output.shape)}, and the target needs "
            f"{(n_rows, n_outputs)}.",
            "Reshape it with before_output_transform or after_output_transform in nn_arch().",
        )
