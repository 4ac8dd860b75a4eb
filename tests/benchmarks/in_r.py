"""Timing a peer in R, on data that it has already read."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


def run_r(package, program, write):
    """The seconds and the numbers that a program prints, after `write(folder)`. None without R or the package."""
    if not (rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript")):
        return None
    start = f'if (!requireNamespace("{package}", quietly = TRUE)) quit()\noptions(digits = 15)\n'
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        Path(folder, "peer.R").write_text(start + program)
        output = subprocess.run([rscript, "peer.R"], cwd=folder, capture_output=True, text=True, check=True).stdout
    numbers = [*map(float, output.split())]
    return (numbers[0], numbers[1:]) if numbers else None


def timed_in_r(data, package, expression, setup="", repeats=1):
    """R's own best time for an expression on `data`, and its numbers. `setup` is not timed."""
    program = f"""
    data <- read.csv("data.csv", stringsAsFactors = TRUE)
    {setup}
    seconds <- Inf
    for (run in 1:{repeats}) seconds <- min(seconds, system.time(answer <- {expression})[["elapsed"]])
    cat(seconds, answer)
    """
    return run_r(package, program, lambda folder: data.to_csv(folder / "data.csv", index=False))
