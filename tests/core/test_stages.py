import pytest

from salsify import StageError, linear_reg, recipe, workflow


@pytest.mark.parametrize(
    ("make", "verb", "advice"),
    [
        (lambda rec: rec, "bake", r"prep\(\) first"),
        (lambda rec: rec, "fit", "workflow"),
        (lambda rec: rec, "step_normalise", "Did you mean 'step_normalize'"),
        (lambda rec: rec.prep(), "step_log", r"before prep\(\)"),
        (lambda rec: rec.prep(), "juice", r"bake\(None\)"),
        (lambda rec: workflow(rec, linear_reg()), "predict", r"fit\(\) first"),
        (lambda rec: workflow(rec, linear_reg()), "extract_recipe", r"fit\(\) first"),
        (lambda rec: linear_reg(), "predict", r"fit\(\) first"),
        (lambda rec: linear_reg(), "tidy", r"fit\(\) first"),
    ],
)
def test_a_verb_of_another_stage_says_what_to_do(mtcars, make, verb, advice):
    thing = make(recipe("mpg ~ wt", mtcars))
    with pytest.raises(StageError, match=advice):
        getattr(thing, verb)
    assert not hasattr(thing, verb)
    assert not hasattr(thing, "nonsense")
