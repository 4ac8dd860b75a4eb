"""Run the benchmarks whose names contain one of the arguments, or all of them. `targets` picks those with one."""

import importlib
import pkgutil
import sys

from tests import benchmarks
from tests.benchmarks.harness import BENCHMARKS, RACES

TARGETS = {
    "logistic_numeric": 2,
    "logistic_factors": 5,
    "linear_numeric": 1.3,
    "small_fits": 2,
    "lasso_cross_validation": 2,
    "small_network": 2,
    "tuned_network": 3,
    "impute_normalize_dummy": 2,
    "recipe_cross_validation": 2,
    "average_slopes": 10,
    "tukey_pairs": 30,
    "wide_lasso": 2,
    "wide_multinomial_lasso": 2,
    "many_levels_elastic_net": 2,
    "linear_many_levels": 0.5,
    "multinomial_many_classes": 1,
    "small_fits_on_busy_cores": 2,
    "mixed_crossed": 1.3,
    "mixed_slopes": 2,
    "mixed_logistic": 1,
    "mixed_small_fits": 4,
    "cox": 5,
    "lasso_cox": 2,
    "survival_metrics": 3,
    "additive_logistic": 5,
    "ordinal": 3,
    "zero_inflated": 3,
    "one_quantile": 1,
    "text_to_lasso": 1.3,
}

for module in pkgutil.iter_modules(benchmarks.__path__):
    if module.name.startswith("bench_"):
        importlib.import_module(f"tests.benchmarks.{module.name}")

print("Each ratio is a time over salsify's first. The gap is the largest difference between the answers, relative.")
verdicts = []
for name, run in BENCHMARKS.items():
    if any(word in name or (word == "targets" and name in TARGETS) for word in sys.argv[1:] or [""]):
        RACES.clear()
        run()
        if name in TARGETS and RACES[0][2]:
            _, ours, rivals = RACES[0]
            seconds, peer, gap = min(rivals)
            verdict = "met" if seconds / ours >= TARGETS[name] else "MISSED"
            verdicts.append(
                f"  {name:<25}{ours:>8.3f} s  {peer:<38}{seconds:>8.3f} s{seconds / ours:>6.1f}x  "
                f"target {TARGETS[name]}x {verdict}, gap {gap:.0e}"
            )
if verdicts:
    print("\nAgainst the fastest peer", *verdicts, sep="\n")
