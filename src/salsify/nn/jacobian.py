"""The slopes of each row's outputs in the weights of a network's linear layers, whatever layers lie around them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from salsify.nn.bayes import BayesLinear
from salsify.nn.network import Net

# As a share of the largest slope. A network of the user's own layers runs in float32.
TOLERANCE = 1e-3


class LinearLayer(NamedTuple):
    module: nn.Module
    weight: Tensor
    bias: Tensor | None

    def joined(self, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Units by inputs, with the bias as the last input."""
        weight = weight.expand_as(self.weight)
        return weight if bias is None else torch.cat([weight, bias.expand(len(weight))[:, None]], dim=1)

    @property
    def mean(self) -> Tensor:
        return self.joined(self.weight, self.bias).detach()


def linear_layers(net: Net) -> list[LinearLayer]:
    """Those that were trained. Bends are linear in their heights, so they count, with a unit for each column.

    Attention has a subclass of `Linear` that it never calls, so that one is left out.
    """
    layers = [] if net.bending is None else [LinearLayer(net.bending, net.bending.heights, None)]
    layers += [
        LinearLayer(
            each, *((each.weight_mu, each.bias_mu) if isinstance(each, BayesLinear) else (each.weight, each.bias))
        )
        for each in net.modules()
        if isinstance(each, BayesLinear) or type(each) is nn.Linear
    ]
    return [layer for layer in layers if layer.weight.requires_grad and layer.weight.is_leaf]


class _LinearCalls(TorchFunctionMode):
    """Notes the weights, the input and the result of each call of `functional.linear`."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Tensor, Tensor, Tensor]] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is not functional.linear or len(args) < 2 or not result.requires_grad:
            return result
        self.calls.append((args[1], args[0].detach(), result))
        # A copy, since the next layer may work in place.
        return result.clone()


def contrasts(output: Tensor) -> Tensor:
    """Of several logits, only the differences from the first matter."""
    return output if output.shape[-1] == 1 else output[..., 1:] - output[..., :1]


def jacobian(net: Net, x: Tensor) -> Tensor:
    """Rows by contrasts by weights, in float64.

    No row's output depends on another row. So one backward pass of an output's sum gives each row's own slope in a
    layer's result, and its outer product with the layer's input is that row's slope in the weights.
    """
    layers = linear_layers(net)
    sizes = [layer.mean.numel() for layer in layers]
    with torch.inference_mode(False), torch.enable_grad():
        bending = net.bending
        bent = x.clone() if bending is None else bending(x.clone())
        with _LinearCalls() as noted:
            output = (net if bending is None else net[1:])(bent)
        output = contrasts(output)
        slopes = torch.zeros(*output.shape, sum(sizes), dtype=torch.float64)
        results = [result for _, _, result in noted.calls] + ([] if bending is None else [bent])
        for place, column in enumerate(output.unbind(dim=1)):
            found = torch.autograd.grad(column.sum(), results, retain_graph=True, materialize_grads=True)
            for layer, own in zip(layers, slopes[:, place].split(sizes, dim=1), strict=True):
                if bending is not None and layer.module is bending:
                    own.copy_((found[-1][:, bending.columns, None] * bending.curves(x)).flatten(1))
                for (weight, inputs, _), gradient in zip(noted.calls, found, strict=False):
                    if weight is layer.weight:
                        _add_outer_products(own, gradient, inputs, has_bias=layer.bias is not None)
    return slopes


def _add_outer_products(total: Tensor, gradient: Tensor, inputs: Tensor, *, has_bias: bool) -> None:
    """A layer may meet a row many times, such as once for each step of a sequence."""
    inputs = functional.pad(inputs, (0, 1), value=1) if has_bias else inputs
    gradient, inputs = (each.reshape(len(total), -1, each.shape[-1]).double() for each in (gradient, inputs))
    total = total.unflatten(1, (gradient.shape[-1], -1))
    for step in range(gradient.shape[1]):
        total.addcmul_(gradient[:, step, :, None], inputs[:, step, None, :])


def is_right(net: Net, x: Tensor) -> bool:
    """Whether `jacobian` agrees with autograd on a weighted sum of these rows' outputs."""
    layers = linear_layers(net)
    try:
        slopes = jacobian(net, x)
    except RuntimeError:
        return False
    multiples = torch.linspace(1, 2, slopes[..., 0].numel(), dtype=torch.float64).view(slopes.shape[:2])
    total = (contrasts(net(x.clone())) * multiples).sum()

    def gradient(parameter: Tensor) -> Tensor:
        return torch.autograd.grad(total, parameter, retain_graph=True, materialize_grads=True)[0]

    each = (one.joined(gradient(one.weight), None if one.bias is None else gradient(one.bias)) for one in layers)
    expected = torch.cat([part.flatten() for part in each])
    return bool((torch.tensordot(multiples, slopes) - expected).abs().max() <= TOLERANCE * expected.abs().max())
