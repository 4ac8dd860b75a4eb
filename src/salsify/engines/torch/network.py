"""Networks on torch."""

import copy
import itertools

import numpy as np
import torch
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.core.design import Design
from salsify.core.errors import DataError
from salsify.core.printing import call_text
from salsify.core.random import settled_seed
from salsify.nn.architecture import ACTIVATIONS
from salsify.nn.learner import ROWS_AT_ONCE, NetworkLearner, Rows
from salsify.nn.loop import train
from salsify.nn.losses import Objective
from salsify.nn.network import Net, build, check_shape
from salsify.nn.problem import OPTIMIZERS, Network, NetworkFit
from salsify.nn.runtime import choose_device, explained, seeded

# A count that no usual layer's size equals, so that a transposed output is noticed.
PROBE_ROWS = 7


def fit_network(design: Design, problem: Network) -> NetworkFit:
    regimen, seed, rows = problem.regimen, settled_seed(problem.regimen.seed), _rows(design, problem)
    sizes = [design.n_columns, *problem.hidden, problem.n_classes or 1]
    batch = min(regimen.batch_size or design.n_rows, design.n_rows)
    device = choose_device(regimen.device, batch * sum(a * b for a, b in itertools.pairwise(sizes)))
    with seeded(seed, device), torch.inference_mode(False), torch.enable_grad():
        net = build(problem, rows.x[torch.arange(PROBE_ROWS) % design.n_rows])
        training, validation = _split(rows, problem.validation, device)
        with explained("Training", "Check the loss, and the layers and transforms in nn_arch()."):
            objective = Objective(net, problem, len(training.x), weighted=rows.weights is not None).to(device)
            run = train(
                NetworkLearner(objective, training, validation, flatten=isinstance(regimen.optimizer, str)), regimen
            )
    net.cpu().eval()
    for parameter in net.parameters():
        parameter.data, parameter.grad = parameter.data.clone(), None
    n_parameters = sum(parameter.numel() for parameter in objective.parameters())
    outputs = TorchOutputs.of(net, sizes[-1], seed)
    is_bayesian = bool(net.bayesian_layers())
    return NetworkFit(outputs, run.history, run.epoch, n_parameters, objective.name, is_bayesian, objective.noise, net)


def _rows(design: Design, problem: Network) -> Rows:
    dtype = torch.get_default_dtype()
    target = torch.tensor(design.outcome, dtype=torch.long if problem.n_classes else dtype)
    weights = None if design.weights is None else torch.tensor(design.weights / design.weights.mean(), dtype=dtype)
    x = torch.from_numpy(design.dense()).to(dtype, memory_format=torch.contiguous_format, copy=True)
    return Rows(x, target if problem.n_classes else target[:, None], weights)


def _split(rows: Rows, share: float, device: torch.device) -> tuple[Rows, Rows | None]:
    if not share:
        return rows.to(device), None
    held = max(round(share * len(rows.x)), 1)
    if held >= len(rows.x):
        raise DataError(f"validation={share:g} leaves none of the {len(rows.x)} rows to train on.", "Lower it.")
    order = torch.randperm(len(rows.x))
    return rows.take(order[held:]).to(device), rows.take(order[:held]).to(device)


@frozen(eq=False)
class TorchOutputs:
    """Runs a copy of the network, so that what is done to the one from `extract_fit_engine` changes no prediction."""

    net: Net
    dtype: torch.dtype
    n_outputs: int
    seed: int

    @classmethod
    def of(cls, trained: Net, n_outputs: int, seed: int) -> "TorchOutputs":
        # In float32 a row's last digits depend on its batch. The user's own code may count on float32, though.
        dtype = torch.float64 if trained.is_stock else torch.get_default_dtype()
        net = copy.deepcopy(trained).to(dtype)
        for layer in net.bayesian_layers():
            layer.draws_weights = True
        return cls(net, dtype, n_outputs, seed)

    def __call__(self, x: Floats, draws: int) -> Floats:
        outputs = np.empty((draws, len(x), self.n_outputs))
        for start in range(0, len(x), ROWS_AT_ONCE):
            rows = torch.tensor(x[start : start + ROWS_AT_ONCE], dtype=self.dtype).contiguous()
            # Seeding again gives every chunk of rows the same weights.
            with seeded(self.seed), torch.no_grad(), explained("Predicting", "Check the transforms in nn_arch()."):
                for draw in range(draws):
                    output = self.net(rows.clone())
                    check_shape(output, len(rows), self.n_outputs)
                    outputs[draw, start : start + ROWS_AT_ONCE] = output.numpy()
        return outputs


def describe_network(problem: Network) -> str:
    arch, regimen = problem.arch, problem.regimen
    layer, out_layer = (_name(make or arch.layer or "Linear") for make in (arch.layer, arch.out_layer))
    layers = []
    for n_in, n_out, activation in zip(
        ["n_predictors", *problem.hidden], problem.hidden, problem.activations, strict=False
    ):
        layers.append(call_text(layer, arch.layer_args or {}, str(n_in), str(n_out)))
        layers.append(f"{ACTIVATIONS[activation]}()" if isinstance(activation, str) else _name(activation))
        layers += [f"Dropout({problem.dropout})"] * bool(problem.dropout)
    last = str(problem.hidden[-1]) if problem.hidden else "n_predictors"
    layers.append(call_text(out_layer, {} if arch.out_layer else arch.layer_args or {}, last, "n_outputs"))
    optimizer = (
        f"torch.optim.{OPTIMIZERS[regimen.optimizer]}"
        if isinstance(regimen.optimizer, str)
        else _name(regimen.optimizer)
    )
    return (
        f"net = torch.nn.Sequential({', '.join(layers)})\n"
        + call_text(optimizer, {"lr": regimen.learn_rate, **regimen.optimizer_args}, "net.parameters()")
        + f"  # {regimen.epochs} epochs, batches of {regimen.batch_size or 'all'} rows"
    )


def _name(thing: object) -> str:
    return str(getattr(thing, "__name__", thing))
