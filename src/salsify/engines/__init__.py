"""Engines: a Design and a problem in, arrays out. This module registers ours, and imports none of them."""

from salsify.engines.registry import register_engine
from salsify.glm.problem import Glm


def _statsmodels_supports(problem: Glm) -> set[str]:
    return set() if problem.family == "multinomial" else {"case_weights", "offset"}


def _sklearn_supports(problem: Glm) -> set[str]:
    return {"case_weights", "offset"} if problem.family in ("gaussian", "poisson") else {"case_weights"}


for _name, _supports in {
    "torch": {"case_weights", "offset"},
    "statsmodels": _statsmodels_supports,
    "sklearn": _sklearn_supports,
}.items():
    _module = f"salsify.engines.{_name}.glm"
    register_engine(_name, Glm, fit=f"{_module}:fit_glm", describe=f"{_module}:describe_glm", supports=_supports)  # type: ignore[arg-type]
