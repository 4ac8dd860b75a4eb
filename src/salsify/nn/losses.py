"""What a network is trained on: a loss by name or of the user's own, case weights, the KL term and the penalty."""

import copy
import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from salsify.core.errors import ArgumentError, TrainingError
from salsify.nn.network import Net, in_units, is_untouched
from salsify.nn.problem import Network, Units
from salsify.nn.ramps import RampedInputs

_NAMED: dict[str, Callable[..., Tensor]] = {
    "cross_entropy": functional.cross_entropy,
    "mse": functional.mse_loss,
    "mae": functional.l1_loss,
    "huber": functional.huber_loss,
    "poisson": functional.poisson_nll_loss,
}
_ROW_BY_ROW = (nn.MSELoss, nn.L1Loss, nn.HuberLoss, nn.SmoothL1Loss, nn.PoissonNLLLoss, nn.CrossEntropyLoss)


class GaussianNoise(nn.Module):
    """The negative log-likelihood of each row, under a noise level that is learnt.

    A target with a second column is a distribution's mean and variance, and gets the expected value.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_sigma = nn.Parameter(torch.tensor(math.log(0.5)))

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        squares = (output - target[..., :1]).square()
        if target.shape[-1] > 1:
            squares = squares + target[..., 1:]
        return squares * (0.5 * (-2 * self.log_sigma).exp()) + (self.log_sigma + math.log(2 * math.pi) / 2)


class _Reduction(NamedTuple):
    """How a loss of torch's combines its rows, which case weights must follow so that weights of 1 change nothing.

    It takes their sum or their mean. The mean of a loss on classes is `sum(loss) / sum(class_weights[target])`,
    over the rows whose class is not `ignored`.
    """

    is_sum: bool = False
    class_weights: Tensor | None = None
    ignored: int = -1

    @classmethod
    def of(cls, loss: Any) -> Self:
        settings: dict[str, Any]
        if isinstance(loss, nn.Module):
            settings = {name: getattr(loss, name, None) for name in ("reduction", "weight", "ignore_index")}
            on_classes = isinstance(loss, nn.CrossEntropyLoss | nn.NLLLoss)
        else:
            settings = {name: parameter.default for name, parameter in _parameters(loss).items()}
            on_classes = getattr(loss, "func", loss) in (functional.cross_entropy, functional.nll_loss)
        if on_classes and settings["reduction"] == "mean":
            return cls(False, settings["weight"], settings["ignore_index"])
        return cls(settings.get("reduction") == "sum")

    def apply(self, losses: Tensor, target: Tensor, weights: Tensor) -> Tensor:
        if self.is_sum:
            return (losses * weights).sum()
        if self.class_weights is None and self.ignored < 0:
            return (losses * weights).mean()
        counted = weights * (target != self.ignored)
        if self.class_weights is not None:
            counted = counted * self.class_weights.to(target.device)[target]
        return (losses * weights).sum() / counted.sum()


class Objective(nn.Module):
    """A network with its loss. Its parameters are all that training changes."""

    def __init__(self, net: Net, problem: Network, n_rows: int, *, weighted: bool) -> None:
        super().__init__()
        self.net, self.problem, self.n_rows = net, problem, n_rows
        plain = "cross_entropy" if problem.classifies else "mse"
        loss = problem.loss or ("elbo" if net.bayesian_layers() else plain)
        self.name = loss if isinstance(loss, str) else problem.loss_name
        self.bayesian_layers = net.bayesian_layers() if loss == "elbo" else []
        if loss == "elbo" and not self.bayesian_layers:
            raise ArgumentError('loss="elbo" needs a Bayesian layer.', "Give it arch=nn_arch(layer=BayesLinear).")
        if loss == "elbo":
            loss = plain if problem.classifies else GaussianNoise()
        function = _NAMED[loss] if isinstance(loss, str) else loss() if isinstance(loss, type) else loss
        self.loss, self.reduction = prepared(function, by_row=weighted), _Reduction.of(function)
        self.takes_model = not isinstance(loss, str) and _takes_model(self.loss)
        self.penalised = net.weights()
        if problem.penalty and not self.penalised:
            raise ArgumentError("`penalty` shrinks matrices of weights, and these layers have none.", "Leave it out.")
        shares = {torch.square: (1 - problem.mixture) / 2, torch.abs: problem.mixture}
        self.shrinkage: dict[Callable[[Tensor], Tensor], Any] = {
            size: problem.penalty * share for size, share in shares.items() if problem.penalty * share
        }
        if problem.group_penalty:
            self.shrinkage[_column_lengths] = problem.group_penalty
        self.input_layers = [layer for layer in net if isinstance(layer, RampedInputs)]
        # In a stack these hold a number for each network.
        self.kl_weight: Any = problem.kl_weight
        self.input_penalty: Any = problem.input_penalty
        self.units: Units | None = None

    def measuring(self) -> None:
        """Turn dropout off, and keep Bayesian layers random."""
        self.eval()
        for layer in self.net.bayesian_layers():
            layer.train()

    @property
    def can_stack(self) -> bool:
        """Whether it runs none of the user's code, and its loss is the plain mean of one for each row."""
        loss: Any = self.problem.loss
        if isinstance(loss, nn.Module):
            counts_all = getattr(loss, "ignore_index", -1) < 0 and getattr(loss, "weight", None) is None
            is_plain_mean = counts_all and getattr(loss, "reduction", None) == "mean"
            return type(loss) in _ROW_BY_ROW and is_untouched(loss) and is_plain_mean and self.net.can_stack
        return (not callable(loss) or loss in (*_ROW_BY_ROW, *_NAMED.values())) and self.net.can_stack

    @property
    def noise(self) -> float | None:
        return math.exp(self.loss.log_sigma.item()) if isinstance(self.loss, GaussianNoise) else None

    def fit_term(
        self, output: Tensor, target: Tensor, weights: Tensor | None = None, offset: Tensor | None = None
    ) -> Tensor:
        """The mean loss of some rows. Weights have a mean of one over all rows, so a batch's mean is unbiased."""
        output = in_units(output, self.units, offset)
        losses = self.loss(output, target, self.net) if self.takes_model else self.loss(output, target)
        if not isinstance(losses, Tensor) or losses.numel() not in (1, len(target)):
            found = f"shape {tuple(losses.shape)}" if isinstance(losses, Tensor) else f"a {type(losses).__name__}"
            raise TrainingError(
                f"The loss {self.name} returned {found} for {len(target)} rows.",
                f"Return a tensor of one number, or of one for each row. The output has shape {tuple(output.shape)} "
                f"and the target {tuple(target.shape)}.",
            )
        if weights is None:
            return losses.mean() if losses.ndim else losses
        if losses.numel() != len(target):
            raise ArgumentError(
                f"The loss {self.name} returns one number for a batch, so it cannot use case weights.",
                "Return one loss for each row.",
            )
        return self.reduction.apply(losses.flatten(), target, weights)

    def regularised(self, fit: Tensor) -> Tensor:
        for layer in self.bayesian_layers:
            if self.problem.learns_prior:
                divergence = layer.kl_from_chosen_prior(learnt=bool(self.problem.hidden))
                fit = fit + (self.kl_weight / self.n_rows * divergence).sum()
            else:
                fit = fit + layer.kl() / self.n_rows
        terms = [(multiple, size(weight)) for size, multiple in self.shrinkage.items() for weight in self.penalised]
        terms += [(self.input_penalty, layer.size()) for layer in self.input_layers]
        # A chosen penalty is weighed against the squared error. Against the likelihood, a close fit would weaken it
        # and a poor one strengthen it, so that a run could end at either extreme.
        precision = None
        if self.problem.group_penalty and isinstance(self.loss, GaussianNoise):
            precision = 0.5 * (-2 * self.loss.log_sigma.detach()).exp()
        for multiple, sizes in terms:
            fit = fit + ((multiple if precision is None else multiple * precision) * sizes).sum()
        return fit


def _column_lengths(weight: Tensor) -> Tensor:
    """Their sum is the group lasso, which switches off whole predictors and units. The root has no slope at zero."""
    return (weight.square().sum(dim=-2, keepdim=True) + 1e-6).sqrt()


def prepared(loss: Any, *, by_row: bool) -> Callable[..., Any]:
    """The loss, ready to call. With case weights, torch's own are told to give a loss for each row."""
    if isinstance(loss, nn.Module):
        loss = copy.deepcopy(loss)
        if by_row and hasattr(loss, "reduction"):
            loss.reduction = "none"
    elif by_row and "reduction" in _parameters(loss):
        loss = partial(loss, reduction="none")
    return loss  # type: ignore[no-any-return]


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return {} if inspect.isbuiltin(function) else dict(inspect.signature(function).parameters)


def _takes_model(loss: Callable[..., Any]) -> bool:
    parameters = _parameters(loss.forward if isinstance(loss, nn.Module) else loss).values()
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return len(positional) > 2 and (positional[2].default is inspect.Parameter.empty or positional[2].name == "model")
