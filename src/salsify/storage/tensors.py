"""Stored forms of torch's values. A module is its class and its attributes, so no constructor has to be replayed."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from salsify.core.arrays import Array
from salsify.storage.codec import Codec
from salsify.storage.errors import listed, require
from salsify.storage.networks import NETWORK

# torch's top level also reads and writes files, so only these of its functions are known without being handed over.
_TOP_LEVEL = ("abs", "cos", "erf", "exp", "flatten", "log", "log1p", "relu", "sigmoid", "sin", "sqrt", "square", "tanh")
_DTYPES = {name: dtype for name, dtype in vars(torch).items() if isinstance(dtype, torch.dtype)}


@cache
def _stock() -> dict[str, Any]:
    """torch's own layers, losses, optimisers and their functions, by public name."""
    functions = {
        name: function
        for name, function in vars(nn.functional).items()
        if name.islower()
        and not name.startswith("_")
        and "torch_function" not in name
        and getattr(function, "__module__", "") in ("torch", "torch.nn.functional", "torch._C._nn")
    }
    return (
        {f"nn.{name}": getattr(nn, name) for name in nn.modules.__all__}
        | {"nn.NonDynamicallyQuantizableLinear": nn.modules.linear.NonDynamicallyQuantizableLinear}
        | {f"optim.{name}": cls for name, cls in vars(torch.optim).items() if isinstance(cls, type)}
        | {f"nn.functional.{name}": function for name, function in functions.items()}
        | {name: getattr(torch, name) for name in _TOP_LEVEL}
    )


def _stock_name(value: object) -> str | None:
    return next((name for name, known in _stock().items() if known is value), None)


def _split_tensor(tensor: Tensor) -> dict[str, Any]:
    values = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
    trained = tensor.requires_grad if isinstance(tensor, nn.Parameter) else None
    return {"values": values, "dtype": tensor.dtype, "trained": trained}


def _join_tensor(values: Array, dtype: torch.dtype, trained: bool | None) -> Tensor:
    tensor = torch.tensor(values, dtype=dtype, device="cpu")
    return tensor if trained is None else nn.Parameter(tensor, requires_grad=trained)


def _split_module(module: nn.Module) -> dict[str, Any]:
    """What every new module has, such as its empty hooks, belongs to torch's version and is left out."""
    blank = vars(nn.Module())
    state: Any = module.__getstate__()
    return {"cls": type(module), "state": {n: v for n, v in state.items() if n not in blank or v != blank[n]}}


def _join_module(cls: type[nn.Module], state: dict[str, Any]) -> nn.Module:
    require(issubclass(cls, nn.Module), f"it has a {cls.__name__} for a layer")
    module = cls.__new__(cls)
    module.__setstate__(vars(nn.Module()) | state)
    return module


CODECS = (
    NETWORK,
    Codec("torch.tensor", Tensor, _split_tensor, _join_tensor),
    Codec("torch.module", nn.Module, _split_module, _join_module),
    Codec(
        "torch.dtype",
        torch.dtype,
        lambda dtype: {"name": str(dtype).removeprefix("torch.")},
        partial(listed, known=_DTYPES),
    ),
    Codec("torch.device", torch.device, lambda device: {"name": str(device)}, lambda name: torch.device(name)),
    Codec("torch.Size", torch.Size, lambda size: {"lengths": list(size)}, lambda lengths: torch.Size(lengths)),
    Codec(
        "torch.stock",
        lambda value: bool(_stock_name(value)),
        lambda v: {"name": _stock_name(v)},
        lambda name: listed(name, _stock()),
    ),
)
