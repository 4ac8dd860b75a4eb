"""The steps on text, and others that need more than one numeric column."""

import salsify as sf
from tests.recipes.umap_stand_in import quick_umap
from tests.storage.examples.basic import TRAINING

STEPS = {
    "step_percentile": [("z", {"options": {"probs": [0.1, 0.5, 0.9]}, "outside": "both"})],
    "step_spatialsign": [("x", "z")],
    "step_lencode_mixed": [("three", {"outcome": "y"})],
    "step_clean_levels": [("group",)],
    "step_impute_roll": [("gappy",)],
    "step_ica": [("x", "z", "share", {"num_comp": 2, "seed": 1})],
    "step_isomap": [("x", "z", "share", {"num_terms": 2, "neighbors": 8})],
    "step_time": [("day", {"features": ["am", "hour"]})],
    "step_harmonic": [("z", "day", {"frequency": [1, 2], "cycle_size": 7})],
    "step_regex": [("three", {"pattern": "O", "options": {"ignore_case": True}})],
    "step_count": [("three", {"pattern": "[a-m]"})],
    "step_dummy_extract": [("three", {"pattern": ".", "threshold": 0.3})],
    "step_dummy_hash": [("group", "holey", {"num_terms": 4})],
}


def _text():
    return sf.recipe("y ~ three + holey", TRAINING).step_mutate(text="paste(three, holey, 'and the hopping frogs')")


def _on_tokens(name, **arguments):
    steps = getattr(_text().step_tokenize("text"), name)("text", **arguments)
    is_counted = name in ("step_tf", "step_tfidf", "step_texthash")
    return (steps if is_counted else steps.step_tf("text")).prep()


def _umap():
    with quick_umap():
        return sf.recipe("y ~ x + z", TRAINING).step_umap("x", "z", seed=1).prep()


EXAMPLES = {
    "step_umap": _umap,
    "step_tokenize": lambda: _text().step_tokenize("text", token="ngrams", options={"n": 2}).step_tf("text").prep(),
    "step_stopwords": lambda: _on_tokens("step_stopwords"),
    "step_stem": lambda: _on_tokens("step_stem"),
    "step_ngram": lambda: _on_tokens("step_ngram", num_tokens=2),
    "step_tokenfilter": lambda: _on_tokens("step_tokenfilter", max_tokens=5),
    "step_tf": lambda: _on_tokens("step_tf", weight_scheme="term frequency"),
    "step_tfidf": lambda: _on_tokens("step_tfidf"),
    "step_texthash": lambda: _on_tokens("step_texthash", num_terms=8),
}
