"""Where a network runs, with which random numbers, and how a failure in the user's code is told."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial

import torch

from salsify.core.arguments import refuse
from salsify.core.errors import SalsifyError, TrainingError
from salsify.core.threads import SMALL_WORK, one_torch_thread

_GLOBAL_GENERATOR = threading.RLock()


def choose_device(asked: str | None) -> torch.device:
    if asked is None:
        return torch.device("cpu")
    try:
        device = torch.device(asked)
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).partition("\n")[0][:120]
        raise refuse("device", str(asked), "a device that torch can use here", f'{reason}. Use device="cpu".') from None
    return device


def same_draws_after(device: torch.device) -> AbstractContextManager[None]:
    on_cpu = device.type == "cpu"
    return torch.random.fork_rng([] if on_cpu else [device], device_type="cuda" if on_cpu else device.type)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """torch's layers draw from its global generator. Seed that for a while, and leave it as it was found."""
    device = device or torch.device("cpu")
    with _GLOBAL_GENERATOR, same_draws_after(device):
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            torch.get_device_module(device).set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield


def fixed_sample(n_rows: int, most: int) -> torch.Tensor:
    """Row numbers that are the same on every call, and use up none of the fit's random numbers."""
    return torch.randperm(n_rows, generator=torch.Generator().manual_seed(0))[:most]


def threads_for(work: float) -> AbstractContextManager[None]:
    """Small work runs on one thread. It then rounds alike in every worker, and starts no threads for a fork to lose."""
    if work < SMALL_WORK:
        return one_torch_thread()
    if torch.get_num_threads() > 1:
        _keep_forks_to_one_thread()
    return nullcontext()


@cache
def _keep_forks_to_one_thread() -> None:
    """OpenMP's threads do not survive a fork, and a child that asked for them would wait for ever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))


@contextmanager
def explained(doing: str, fix: str) -> Iterator[None]:
    """Layers, transforms and losses can be the user's own, so whatever they raise is told in the user's terms."""
    try:
        yield
    except SalsifyError:
        raise
    except Exception as error:
        raise TrainingError(f"{doing} failed with {type(error).__name__}: {error}", fix) from error
