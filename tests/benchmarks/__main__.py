"""Run the benchmarks whose names contain one of the arguments, or all of them."""

import importlib
import pkgutil
import sys

from tests import benchmarks
from tests.benchmarks.harness import BENCHMARKS

for module in pkgutil.iter_modules(benchmarks.__path__):
    if module.name.startswith("bench_"):
        importlib.import_module(f"tests.benchmarks.{module.name}")

print("Each ratio is a time over salsify's first. The gap is the largest difference between the answers, relative.")
for name, run in BENCHMARKS.items():
    if any(word in name for word in sys.argv[1:] or [""]):
        run()
