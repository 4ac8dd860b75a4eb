"""Mixed models by Newton's method on their own block Cholesky factor. The arrays are small, so they stay in NumPy."""

from typing import TYPE_CHECKING, cast

from salsify.core.arguments import check_count
from salsify.core.printing import call_text
from salsify.mixed.answer import MixedFit, OriginalMixedFit
from salsify.mixed.problem import MixedDesign, MixedGlm
from salsify.mixed.search import MAX_ITER, maximize_mixed

if TYPE_CHECKING:
    import torch


def fit_mixed(design: MixedDesign, problem: MixedGlm, *, max_iter: int = MAX_ITER) -> MixedFit:
    check_count("max_iter", max_iter)
    minimum = maximize_mixed(design, problem, max_iter)
    parameters = minimum.point.parameters
    return MixedFit(parameters.roots, parameters.free, minimum=minimum, restate=_layers)


def describe_mixed(problem: MixedGlm, *, max_iter: int) -> str:
    return call_text("salsify.mixed.search.maximize_mixed", {"max_iter": max_iter}, "design", repr(problem))


def _layers(fit: OriginalMixedFit) -> "torch.nn.ModuleDict":
    """`fixed` is a linear layer, and `random` has for each term an embedding from its levels to their effects."""
    import torch

    from salsify.engines.torch.glm import restate

    embeddings = torch.nn.ModuleList()
    for term, modes in zip(fit.terms, fit.modes, strict=True):
        embeddings.append(embedding := torch.nn.Embedding.from_pretrained(torch.tensor(modes.T)))
        vars(embedding).update(group=term.group, levels=list(term.levels), feature_names=list(term.names))
    return torch.nn.ModuleDict({"fixed": cast(torch.nn.Linear, restate(fit.fixed).build()), "random": embeddings})
