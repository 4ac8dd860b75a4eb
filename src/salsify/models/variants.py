"""Giving a model that exists another mode."""

from collections.abc import Callable

from attrs import asdict

from salsify.models.model import MODELS, VARIANTS, Model


def add_mode(kind: Callable[..., Model], name: str, mode: str, problem: type) -> None:
    """Let `kind`, a subclass of the class of the model `name`, take over in `mode` and pose `problem` there."""
    settings = asdict(MODELS[name], recurse=False) | {"modes": (mode,), "problem": problem}  # type: ignore[arg-type]
    VARIANTS[f"{name}, {mode}"] = kind(**settings)
