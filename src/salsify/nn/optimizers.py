"""The optimiser that a regimen names."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import torch
from torch import Tensor

from salsify.core.arguments import is_number
from salsify.nn.problem import OPTIMIZERS, Regimen
from salsify.nn.runtime import explained

_OWN_DEFAULTS: dict[str, dict[str, Any]] = {
    "lbfgs": {"line_search_fn": "strong_wolfe", "tolerance_change": 1e-14, "tolerance_grad": 1e-10}
}
_ADAM_DECAYS = {"adam": 0.0, "adamw": 0.01}
_NEED_SHAPES = ("adafactor", "muon")


class Optimizer(Protocol):
    param_groups: list[dict[str, Any]]

    def step(self, closure: Callable[[], Any], /) -> object: ...


def takes_one_vector(regimen: Regimen) -> bool:
    """Whether it makes the same steps on the parameters joined end to end."""
    return isinstance(regimen.optimizer, str) and regimen.optimizer not in _NEED_SHAPES


def takes_one_gradient(regimen: Regimen) -> bool:
    """Whether a step needs no more than that vector's gradient, found once."""
    return takes_one_vector(regimen) and regimen.optimizer != "lbfgs"


def make_optimizer(parameters: list[Tensor], regimen: Regimen) -> Optimizer:
    make: Any = regimen.optimizer
    arguments = dict(regimen.optimizer_args)
    if isinstance(make, str):
        if make in _ADAM_DECAYS and _is_plain_adam(arguments):
            arguments.setdefault("weight_decay", _ADAM_DECAYS[make])
            return _Adam(parameters, make == "adamw", **arguments)
        arguments = _OWN_DEFAULTS.get(make, {}) | arguments
        make = _Muon if make == "muon" else getattr(torch.optim, OPTIMIZERS[make])
    with explained("Making the optimizer", "Check optimizer_args against torch.optim's documentation."):
        optimizer: Optimizer = make(parameters, lr=regimen.learn_rate, **arguments)
    return optimizer


def _is_plain_adam(arguments: Mapping[str, Any]) -> bool:
    """Any other arguments go to torch.optim, to be used or refused there."""
    betas = arguments.get("betas", (0, 0))
    return (
        isinstance(betas, tuple | list)
        and len(betas) == 2
        and all(is_number(beta) and 0 <= beta < 1 for beta in betas)
        and all(
            name == "betas" or (name in ("eps", "weight_decay") and is_number(value) and value >= 0)
            for name, value in arguments.items()
        )
    )


class _Adam:
    """torch's fused kernel. `torch.optim` takes several times as long to call it, and over a second to import."""

    def __init__(
        self,
        parameters: list[Tensor],
        decoupled: bool,
        weight_decay: float,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        self.parameters, self.param_groups = parameters, [{"lr": 0.0}]
        self.kernel: Any = torch._fused_adamw_ if decoupled else torch._fused_adam_
        self.count, self.one = (torch.tensor(n, dtype=torch.float32, device=parameters[0].device) for n in (0, 1))
        means, squares = ([torch.zeros_like(parameter) for parameter in parameters] for _ in range(2))
        self.state = means, squares, list[Tensor](), [self.count] * len(parameters)
        self.settings = {"beta1": betas[0], "beta2": betas[1], "eps": eps, "weight_decay": weight_decay}
        self.settings |= {"amsgrad": False, "maximize": False}
        self.values = [parameter.data for parameter in parameters]

    def step(self, closure: Callable[[], Any]) -> None:
        closure()
        self.count.add_(self.one)
        gradients = [parameter.grad for parameter in self.parameters]
        self.kernel(self.values, gradients, *self.state, lr=self.param_groups[0]["lr"], **self.settings)


class _Muon:
    """Muon takes only matrices. As torch's documentation advises, AdamW takes the rest."""

    def __init__(self, parameters: list[Tensor], lr: float, **arguments: Any) -> None:
        matrices, others = [p for p in parameters if p.ndim == 2], [p for p in parameters if p.ndim != 2]
        self.muon = torch.optim.Muon(matrices, lr, **arguments)
        self.rest = torch.optim.AdamW([{"params": others}], lr, weight_decay=0)
        self.param_groups = self.muon.param_groups + self.rest.param_groups

    def step(self, closure: Callable[[], Any]) -> None:
        self.muon.step(closure)
        self.rest.step()
