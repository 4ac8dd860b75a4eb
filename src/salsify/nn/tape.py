"""Recording the kernels that a computation runs, to run them again without Python, autograd or allocation between.

It works as a CUDA graph does, on any device: every tensor keeps its place in memory, so a view needs no second run.
torch's own `make_fx` allocates and takes each view on every call, and its first use imports the compiler.

It uses torch's private names, so it is imported and run only through `CheckedReplay`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

# They read no more of a tensor than its shape.
_FILLS = {"empty_like", "new_empty", "zeros_like", "new_zeros", "ones_like", "new_ones"}
_ARITHMETIC = {"add", "sub", "mul", "div"}
# torch's functions take half as long to call as the operators behind them.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(torch, name)
    for name in (*_ARITHMETIC, "bmm", "baddbmm", "addcmul", "sum", "cat", "neg", "exp", "sqrt", "pow", "tanh")
} | {"relu": partial(torch.clamp_min, min=0), "_log_softmax": torch._log_softmax}


class Tape:
    """Runs `compute` once. A call runs it again on what `inputs` hold by then, and overwrites `result`.

    Whatever `compute` decides in Python is frozen, so it must run none of the user's code.
    """

    def __init__(self, compute: Callable[[], Tensor], inputs: Iterable[Tensor | None]) -> None:
        with _Recorder() as recorder:
            self.result = compute()
        calls = _needed(_varying(recorder.calls, _places(inputs)), _places([self.result]))
        self.kernels = [call.kernel() for call in calls if "empty" not in call.name]

    def __call__(self) -> None:
        for kernel in self.kernels:
            kernel()


class _Call(NamedTuple):
    op: Any
    args: list[Any]
    kwargs: Mapping[str, Any]
    results: list[Tensor | None]

    @property
    def name(self) -> str:
        return str(self.op.overloadpacket.__name__)

    @property
    def is_random(self) -> bool:
        return torch.Tag.nondeterministic_seeded in self.op.tags

    @property
    def reads(self) -> set[int]:
        return set() if self.name in _FILLS else _places([*self.args, *self.kwargs.values()])

    def kernel(self) -> Callable[[], object]:
        """The call, made to write where it first wrote."""
        op, args, kwargs, results = self
        if op._schema.is_mutable:
            return partial(op, *args, **kwargs)
        if self.name in _ARITHMETIC and isinstance(args[1], int | float):
            # Otherwise each call turns the number into a tensor.
            args = [args[0], torch.tensor(args[1], dtype=args[0].dtype), *args[2:]]
        if twin := _out_variant(op):
            function, names = (_FUNCTIONS[self.name], ["out"]) if self.name in _FUNCTIONS else twin
            return partial(function, *args, **kwargs, **dict(zip(names, results, strict=True)))
        return self._run_and_copy

    def _run_and_copy(self) -> None:
        for kept, fresh in zip(self.results, _each(self.op(*self.args, **self.kwargs)), strict=True):
            if kept is not None:
                kept.copy_(fresh)


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[_Call] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first kernel imports the compiler, which takes over a second."""
        return False

    def __torch_dispatch__(
        self, op: Any, types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if torch.Tag.data_dependent_output in op.tags or torch.Tag.dynamic_output_shape in op.tags:
            raise RuntimeError(f"{op} depends on the data, so it cannot be recorded.")
        result = op(*args, **(kwargs or {}))
        if not (op.is_view or op is torch.ops.aten._unsafe_view.default or torch.Tag.inplace_view in op.tags):
            self.calls.append(_Call(op, _pinned(list(args)), kwargs or {}, _pinned(_each(result))))
        return result


def _each(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def _pinned(value: Any) -> Any:
    """The same memory in the shape that it has now, unknown to autograd."""
    if isinstance(value, list):
        return [_pinned(each) for each in value]
    return value.data if isinstance(value, Tensor) else value


def _places(values: Iterable[Any]) -> set[int]:
    return {each.untyped_storage().data_ptr() for value in values for each in _each(value) if isinstance(each, Tensor)}


def _varying(calls: list[_Call], inputs: set[int]) -> list[_Call]:
    """Without the calls that give the same every time, and whose results nothing writes over."""
    changing = inputs.union(*(_places(call.results) for call in calls if call.op._schema.is_mutable))
    kept = []
    for call in calls:
        if call.is_random or changing & (call.reads | _places(call.results)):
            changing |= _places(call.results)
            kept.append(call)
    return kept


def _needed(calls: list[_Call], wanted: set[int]) -> list[_Call]:
    """Without the calls whose results go unused, such as the value of a loss whose gradient is all that is wanted."""
    kept = []
    for call in reversed(calls):
        if call.is_random or wanted & _places(call.results):
            wanted = wanted | call.reads
            kept.append(call)
    return kept[::-1]


@cache
def _out_variant(op: Any) -> tuple[Any, list[str]] | None:
    """The operator with the same inputs that writes into given tensors, and its names for them."""
    inputs = [(argument.name, str(argument.type)) for argument in op._schema.arguments]
    for twin in (getattr(op.overloadpacket, name) for name in op.overloadpacket.overloads()):
        outputs = [argument.name for argument in twin._schema.arguments if argument.is_out]
        if outputs and inputs == [(each.name, str(each.type)) for each in twin._schema.arguments if not each.is_out]:
            return twin, outputs
    return None
