"""The table of models by engine in docs/models.md. Run this file to write it afresh."""

import re
from pathlib import Path

import salsify
from salsify.engines.registry import engines_for
from salsify.models.model import MODELS

PAGE = Path(__file__).parents[1] / "docs" / "models.md"
TABLE = re.compile(r"(<!-- Generated from the registry[^\n]*\n).*?(<!-- End)", re.DOTALL)


def rows():
    # What sklearn_model can do depends on its estimator.
    for name in sorted(MODELS.keys() - {"sklearn_model"}):
        spec = getattr(salsify, name)()
        modes = ", ".join(mode for mode in spec.model.modes if mode != "unknown")
        for engine in engines_for(spec.model.problem):
            # Other tests register engines of their own.
            if str(engine.deferred_fit).startswith("salsify."):
                has = ["yes" * (feature in engine.features(spec.pose())) for feature in ("case_weights", "missing")]
                yield [f"`{name}`", engine.name, modes, *has]


def updated_page():
    header = ["model", "engine", "modes", "case weights", "missing predictors"]
    table = "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows()])
    return TABLE.sub(rf"\1\n{table}\n\2", PAGE.read_text())


def test_the_page_has_the_registrys_table():
    assert "| `boost_tree` | xgboost |" in updated_page()
    assert PAGE.read_text() == updated_page()


if __name__ == "__main__":
    PAGE.write_text(updated_page())
