"""Additive models, with every kind of basis."""

import salsify as sf
from tests.storage.examples.basic import TRAINING

EXAMPLES = {
    "gen_additive_mod-torch-regression": lambda: (
        sf.gen_additive_mod("regression")
        .set_engine("torch", method="REML", knots={"share": [0, 1]})
        .fit("y ~ s(x, z, k = 6) + s(share, bs = 'cc', k = 4, by = flag) + s(group, bs = 're')", TRAINING)
    ),
    "gen_additive_mod-torch-classification": lambda: sf.gen_additive_mod("classification", select_features=True).fit(
        "two ~ te(x, z, k = 3) + s(day, k = 4) + group", TRAINING
    ),
}
