"""Declaring a network's layers and activations."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from attrs import asdict, field, frozen

from salsify.core.arguments import check_choice, refuse, verb
from salsify.core.printing import call_text

Transform: TypeAlias = Callable[[Any], Any]
Activation: TypeAlias = str | Callable[..., Any]

# Each name, with its class in torch.nn.
ACTIVATIONS = {
    **{name.lower(): name for name in ("ReLU", "ReLU6", "RReLU", "PReLU", "ELU", "SELU", "CELU", "GELU", "SiLU")},
    **{name.lower(): name for name in ("Mish", "Tanh", "Sigmoid", "Softplus", "Softsign", "Softshrink")},
    **{name.lower(): name for name in ("Tanhshrink", "Hardtanh", "Hardsigmoid", "Hardshrink", "Hardswish")},
    "leaky_relu": "LeakyReLU",
    "log_sigmoid": "LogSigmoid",
    "linear": "Identity",
}


def _shown(value: object) -> object:
    return _Bare(name) if isinstance(name := getattr(value, "__name__", None), str) else value


class _Bare(str):
    __repr__ = str.__str__


@frozen(repr=False)
class Architecture:
    may_hold_marks = True

    layer: Callable[..., Any] | None = None
    out_layer: Callable[..., Any] | None = None
    layer_args: Mapping[str, Any] | None = field(default=None, hash=False)
    layer_arg_fn: Callable[[int, int, int, bool], Any] | None = None
    forward_extract: Transform | None = None
    input_transform: Transform | None = None
    before_output_transform: Transform | None = None
    after_output_transform: Transform | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self, recurse=False).items() if value is not None}

    def __repr__(self) -> str:
        return call_text("nn_arch", {name: _shown(value) for name, value in self.given().items()})


@verb
def nn_arch(
    layer: Callable[..., Any] | None = None,
    out_layer: Callable[..., Any] | None = None,
    layer_args: Mapping[str, Any] | None = None,
    layer_arg_fn: Callable[[int, int, int, bool], Any] | None = None,
    forward_extract: Transform | None = None,
    input_transform: Transform | None = None,
    before_output_transform: Transform | None = None,
    after_output_transform: Transform | None = None,
) -> Architecture:
    """Say what a network's layers are made of.

    Args:
        layer: The class of the hidden layers, called as `layer(n_in, n_out, **layer_args)`. `torch.nn.Linear` if None.
        out_layer: The class of the output layer, called as `out_layer(n_in, n_out)`. If None, it is `layer`.
        layer_args: More arguments for `layer`.
        layer_arg_fn: `f(i, n_in, n_out, is_output)`, which gives the arguments of layer `i`, counted from 1: a tuple of
            all of them, or a dict of keywords. `n_in` and `n_out` go in front of a dict that does not name the sizes.
        forward_extract: Takes the tensor out of what `layer` returns, such as `lambda result: result[0]`.
        input_transform: Reshapes a batch of rows by predictors for the first layer.
        before_output_transform: Reshapes the last hidden layer's result for the output layer.
        after_output_transform: Reshapes the output layer's result into rows by outputs.
    """
    arch = Architecture(
        layer,
        out_layer,
        layer_args,
        layer_arg_fn,
        forward_extract,
        input_transform,
        before_output_transform,
        after_output_transform,
    )
    for name, value in arch.given().items():
        if name == "layer_args" and not isinstance(value, Mapping):
            raise refuse(name, value, "a dict")
        if name != "layer_args" and not callable(value):
            raise refuse(name, value, "a class or a function")
        if name in ("layer", "out_layer") and hasattr(value, "forward") and not isinstance(value, type):
            raise refuse(name, value, "a class, such as torch.nn.Linear", "Leave off the brackets: use layer_args.")
    return arch


@frozen(repr=False)
class Activations:
    each: tuple[Activation, ...]

    def __repr__(self) -> str:
        return f"act_funs({', '.join(repr(_shown(activation)) for activation in self.each)})"


@verb
def act_funs(*activations: Activation) -> Activations:
    """The activation of each hidden layer, or one for all: a name such as "relu", a torch module, or a function."""
    for activation in activations or [None]:
        if not callable(activation):
            check_choice("an activation", activation, ACTIVATIONS)
    return Activations(activations)
