"""Timing a peer in R."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


def timed_in_r(data, package, expression):
    """R's own time for one run of an expression on `data`, and its numbers. None without R or the package."""
    if not (rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript")):
        return None
    program = f"""
    if (!requireNamespace("{package}", quietly = TRUE)) quit()
    data <- read.csv("data.csv", stringsAsFactors = TRUE)
    seconds <- system.time(answer <- {expression})[["elapsed"]]
    cat(seconds, format(answer, digits = 15))
    """
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        Path(folder, "peer.R").write_text(program)
        output = subprocess.run([rscript, "peer.R"], cwd=folder, capture_output=True, text=True, check=True).stdout
    numbers = [*map(float, output.split())]
    return (numbers[0], numbers[1:]) if numbers else None
