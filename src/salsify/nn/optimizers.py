"""The optimiser that the training options name."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Protocol

import torch
from torch import Tensor

from salsify.core.arguments import is_number
from salsify.core.errors import ArgumentError
from salsify.nn.problem import OPTIMIZERS, TrainingOptions
from salsify.nn.runtime import explained

_OWN_DEFAULTS: dict[str, dict[str, Any]] = {
    "lbfgs": {"line_search_fn": "strong_wolfe", "tolerance_change": 1e-14, "tolerance_grad": 1e-10}
}
_ADAM_DECAYS = {"adam": 0.0, "adamw": 0.01}
_ADAM_KERNELS = {"adam": "_fused_adam_", "adamw": "_fused_adamw_"}
_NEED_SHAPES = ("adafactor", "muon")


class Optimizer(Protocol):
    param_groups: list[dict[str, Any]]

    def step(self, closure: Callable[[], Any], /) -> object: ...


def takes_one_vector(options: TrainingOptions) -> bool:
    """Whether it makes the same steps on the parameters joined end to end."""
    return isinstance(options.optimizer, str) and options.optimizer not in _NEED_SHAPES


def takes_one_gradient(options: TrainingOptions) -> bool:
    """Whether a step needs no more than that vector's gradient, found once."""
    return takes_one_vector(options) and options.optimizer != "lbfgs"


def make_optimizer(parameters: list[Tensor], options: TrainingOptions) -> Optimizer:
    make: Any = options.optimizer
    arguments = dict(options.optimizer_args)
    if isinstance(make, str):
        if make in _ADAM_DECAYS and len(parameters) == 1 and _is_plain_adam(arguments):
            (vector,), kernel = parameters, getattr(torch, _ADAM_KERNELS[make], None)
            if _is_adam(kernel, make == "adamw", vector.device, vector.dtype):
                arguments.setdefault("weight_decay", _ADAM_DECAYS[make])
                return _FusedAdam(kernel, vector, options.learn_rate, **arguments)
        arguments = _OWN_DEFAULTS.get(make, {}) | arguments
        make = _Muon if make == "muon" else getattr(torch.optim, OPTIMIZERS[make])
    with explained("Making the optimizer", "Check optimizer_args against torch.optim's documentation."):
        optimizer: Optimizer = make(parameters, lr=options.learn_rate, **arguments)
    if isinstance(optimizer, torch.optim.Rprop) and options.rate_schedule != "none":
        raise ArgumentError(
            "Rprop adapts its own steps and reads the rate only once, so `rate_schedule` would have no effect.",
            "Leave it out, or use another optimizer.",
        )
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


class _FusedAdam:
    """torch's private kernel. `torch.optim` takes several times as long to call it, and over a second to import."""

    def __init__(
        self,
        kernel: Any,
        vector: Tensor,
        lr: float,
        weight_decay: float,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        self.kernel, self.vector, self.values, self.param_groups = kernel, vector, [vector.data], [{"lr": lr}]
        self.count, self.one = (torch.tensor(n, dtype=torch.float32, device=vector.device) for n in (0, 1))
        self.state = [torch.zeros_like(vector)], [torch.zeros_like(vector)], list[Tensor](), [self.count]
        self.settings = {"beta1": betas[0], "beta2": betas[1], "eps": eps, "weight_decay": weight_decay}
        self.settings |= {"amsgrad": False, "maximize": False}

    def step(self, closure: Callable[[], Any]) -> None:
        closure()
        self.count.add_(self.one)
        self.kernel(self.values, [self.vector.grad], *self.state, lr=self.param_groups[0]["lr"], **self.settings)


@cache
def _is_adam(kernel: Any, decoupled: bool, device: torch.device, dtype: torch.dtype) -> bool:
    """Whether the private kernel is there, and takes two steps as Adam's formulas do, or with `decoupled` AdamW's."""
    rate, decay, (first, second), eps = 0.1, 0.2, (0.7, 0.9), 0.05
    expected = torch.tensor([1.0, -2.0, 0.5], dtype=dtype, device=device)
    vector, mean, square = expected.clone(), torch.zeros_like(expected), torch.zeros_like(expected)
    fused = _FusedAdam(kernel, vector, rate, decay, (first, second), eps)
    for count in (1, 2):
        gradient = (3 * expected).cos()
        vector.grad = gradient.clone()
        try:
            fused.step(lambda: None)
        except (TypeError, RuntimeError):
            return False
        if decoupled:
            expected = expected * (1 - rate * decay)
        else:
            gradient = gradient + decay * expected
        mean, square = first * mean + (1 - first) * gradient, second * square + (1 - second) * gradient**2
        expected = expected - rate * mean / (1 - first**count) / ((square / (1 - second**count)).sqrt() + eps)
    return torch.allclose(vector, expected)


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
