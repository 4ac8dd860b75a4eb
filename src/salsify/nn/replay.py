"""Replaying a recorded training step, once it has been seen to agree with the ordinary one."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from salsify.nn.runtime import same_draws_after

# As a share of the largest number in a row of the result. Other kernels for the same sums round a little differently.
TOLERANCE = 1e-5


class CheckedReplay:
    """Each call of `run` does what `compute` does: it reads `inputs` and writes over `result`.

    Recording rests on torch's private names, which any release may change. So the first run records, and the second,
    on new inputs, compares the recording with `compute`. Later runs replay it if the two agreed. If they did not, or if
    the recording raised any error, they call `compute`.
    """

    def __init__(self, compute: Callable[[], Tensor], inputs: Sequence[Tensor | None], result: Tensor) -> None:
        self.compute, self.inputs, self.result = compute, inputs, result
        self.run: Callable[[], object] = self._record

    def _record(self) -> None:
        try:
            from salsify.nn.tape import Tape

            with same_draws_after(self.result.device):
                self.run = partial(self._compare, Tape(self.compute, self.inputs))
        except Exception:  # noqa: BLE001
            self.run = self.compute
        self.compute()

    def _compare(self, tape: Callable[[], None]) -> None:
        self.result.fill_(torch.nan)
        try:
            with same_draws_after(self.result.device):
                tape()
        except Exception:  # noqa: BLE001
            self.result.fill_(torch.nan)
        replayed, expected = self.result.clone(), self.compute()
        agrees = (replayed - expected).abs() <= TOLERANCE * expected.abs().amax(dim=-1, keepdim=True)
        self.run = tape if agrees.all() else self.compute
